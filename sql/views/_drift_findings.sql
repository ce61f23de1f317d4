-- A finding for each class whose rate or words changed from the baseline's. The comparison has tested them already.
create or replace temp view _drift_findings as
with classes as (
    select
        run_id,
        target,
        any_value(baseline) as baseline,
        any_value(drift.doc_count) as doc_count,
        any_value(baseline_rate) as rate_before,
        any_value(rate) as rate_now,
        -- What one of two classes gains, the other loses, and that is one finding.
        coalesce(bool_or(has_drifted and (rate > baseline_rate or len(runs.classes) != 2 or runs.head = 'multi-label')), false)
            as has_moved,
        count(word) as word_count,
        coalesce(max(word_impact), 0) as word_impact,
        arg_min({'word': word, 'has_risen': has_risen, 'reasons': reasons}, word_rank) filter (not is_private) as top
    from _stored_whole('drift') as drift
    inner join runs using (run_id)
    where target is not null
    group by run_id, target
),

found as materialized (
    select *, if(has_moved, abs(rate_now - rate_before), 0) as move, greatest(move, word_impact) as impact
    from classes
    where has_moved or word_count > 0
),

examples as (
    select
        found.run_id,
        found.target,
        min_by(documents.row_index, (-coalesce(documents.probability, 0), documents.row_index), 5) as examples
    from found
    inner join (
        select run_id, row_index, probability, words, unnest(predicted_classes) as target from _stored('documents')
    ) as documents using (run_id, target)
    where found.top is null or list_contains(documents.words, found.top.word)
    group by all
)

select
    run_id,
    'drift' as kind,
    case when move >= 0.2 then 'high' when impact >= 0.05 then 'medium' else 'low' end as severity,
    target,
    top.word as cue,
    round(impact * doc_count)::bigint as doc_count,
    impact,
    concat_ws(
        ' ',
        if(
            has_moved,
            format(
                '{} is predicted for {:.1f}% of the documents, against {:.1f}% in the baseline.',
                target,
                100 * rate_now,
                100 * rate_before
            ),
            null
        ),
        case
            when top is not null then format(
                '“{}” {} in {} ({}){}.',
                top.word,
                if(top.has_risen, 'rose', 'fell'),
                target,
                top.reasons,
                if(word_count > 1, ', and other words changed too', '')
            )
            when word_count > 0 then format('Pieces of contact details rose or fell in {}.', target)
        end
    ) as message,
    'Find out whether the texts or the model changed. If the texts did, label some of the new ones and check the accuracy.'
        as advice,
    'saliency compare ' || baseline || ' ' || run_id as command,
    coalesce(examples, []) as examples
from found
left join examples using (run_id, target)

union all

-- The row without a class is a fall in accuracy.
select
    run_id,
    'drift',
    case when baseline_rate - rate >= 0.1 then 'high' when baseline_rate - rate >= 0.03 then 'medium' else 'low' end,
    null,
    null,
    round((baseline_rate - rate) * doc_count)::bigint,
    baseline_rate - rate,
    format('Accuracy fell to {:.1f}%, from {:.1f}% in the baseline.', 100 * rate, 100 * baseline_rate),
    'Read the mistakes, and find out whether the texts, the labels or the model changed.',
    'saliency compare ' || baseline || ' ' || run_id,
    []
from _stored_whole('drift')
where target is null;
