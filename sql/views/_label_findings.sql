-- At most one finding a run: classes that are mixed up, or else more wrong labels than the model's mistakes explain.
create or replace temp view _label_findings as
with mixups as (
    select
        run_id,
        sum(doc_count)::bigint as doc_count,
        least(1, sum(doc_count) / any_value(total)) as impact,
        list(
            format('{:.0f}% of the rows labelled {} are predicted as {}', 100 * doc_count / label_count, label, predicted)
            order by doc_count desc, label, predicted
        ) as pairs
    from _label_mixups
    group by run_id
),

-- An artefact makes the model sure and wrong, so the rows of a cue that may be one say nothing of their labels.
artefact_rows as (
    select run_id, row_index
    from _cue_holders
    semi join (select run_id, word from _cue_verdicts where moves and verdict != 'fair') using (run_id, word)
),

doubts as (
    select * from _label_doubts anti join artefact_rows using (run_id, row_index)
),

noise as (
    select *, sure_error_count / sure_count as rate, least(error_count, round(rate * label_count))::bigint as wrong_count
    from _label_noise('doubts')
)

select
    run_id,
    'label-issues' as kind,
    case when pairs is not null then 'high' when rate >= 0.05 then 'medium' else 'low' end as severity,
    null::varchar as target,
    null::varchar as cue,
    coalesce(mixups.doc_count, wrong_count) as doc_count,
    coalesce(mixups.impact, wrong_count / label_count) as impact,
    case
        when pairs is not null
            then format('The labels and the model''s classes seem to be mixed up: {}.', array_to_string(pairs[:2], ', and '))
        else format(
            'About {:.0f}% of the labels may be wrong, unless the model has a blind spot. It contradicts {:,} of the {:,}'
                || ' where it is surest, and its accuracy explains about {:,}.',
            100 * wrong_count / label_count, sure_error_count, sure_count, ceil(own_rate * sure_count)::bigint
        )
    end as message,
    case
        when pairs is not null
            then 'Read a few of these rows. If the labels are right, mend id2label in the model''s config; if they only'
                || ' number the classes in another order, say so with --label-map.'
        else 'Review the doubtful labels from the top. Where they prove right, train the model on such rows.'
    end as advice,
    'saliency export label-issues --out label-issues.xlsx --run ' || run_id as command,
    coalesce(examples, []) as examples
from noise
full join mixups using (run_id)
where pairs is not null or _share_z(sure_error_count, sure_count, own_rate) > _critical_z(1);
