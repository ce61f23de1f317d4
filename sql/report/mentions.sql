-- For each word asked about, the documents in which it scored highest.
with asked as (
    select unnest(
        from_json($asked, '[{"id": "int", "explainer": "text", "target": "text", "word": "text", "is_wrong": "bool"}]'),
        recursive := true
    )
),

errors as (
    select row_index, target, true as is_error from _verdicts() where run_id = $run_id and not is_right and $sampled
),

occurrences as (
    select id, max({'score': score, 'row_index': row_index, 'segment': segment, 'centre': char_start}) as best
    from word_scores
    inner join asked using (explainer, target, word)
    left join errors using (row_index, target)
    where run_id = $run_id and explainer in $explainers and $sampled and (is_error or not is_wrong)
    group by id, row_index
)

select id, unnest(best)
from (select id, unnest(max(best, $doc_count)) as best from occurrences group by id)
order by id, best desc
