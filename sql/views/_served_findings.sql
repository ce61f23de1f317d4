-- Runs whose model does not give the answers that production gave. A few close calls are no finding.
create or replace temp view _served_findings as
with counts as (
    select *, differing_count / served_count as impact, _wilson(differing_count, served_count, -1) as least_impact
    from _served_counts
)

select
    run_id,
    'served-mismatch' as kind,
    case when least_impact >= 0.05 then 'high' when impact >= 0.01 then 'medium' else 'low' end as severity,
    null::varchar as target,
    null::varchar as cue,
    differing_count as doc_count,
    impact,
    format('Production answered otherwise than this model on {:,} of {:,} logged rows.', differing_count, served_count)
    || if(labelled_count = 0, '', format(
        ' It was right on {:.1f}% of the {:,} with a label, and this model on {:.1f}%.',
        100 * served_accuracy, labelled_count, 100 * own_accuracy
    ))
    || if(trait is null, '', format(
        ' They differ on {:,} of the {:,} rows {}, and on {:,} of the other {:,}.', hits, size, trait, rest_hits, rest_size
    )) as message,
    case
        when family in ('cut', 'length') then 'Production may cut texts at another length. Compare its limit with --max-length.'
        when family = 'short' then 'Check how production pads short texts, and whether it passes the attention mask.'
        when family = 'case' then 'One side may change the case of texts. Compare the tokenizers, and what comes before them.'
        when family = 'characters' then 'Production may clean or decode texts otherwise than its log does. Compare what each is given.'
        when family in ('time', 'source') then 'Find out which model served those rows, and what else was different there.'
        when family = 'class' then 'Compare the thresholds and the order of the classes, and look for rules that overrule the model.'
        else 'Check that production has these weights and this tokenizer, and that its log has the text that the model read.'
    end || ' Until they agree, the other findings are about this model, and not about production.' as advice,
    format(
        'saliency query "select doc_id, label, served, predicted, text from documents'
        || ' where served != predicted and run_id = ''{}''"',
        run_id
    ) as command,
    examples
from counts
left join _served_traits using (run_id)
where differing_count > close_count or least_impact > 0.01;
