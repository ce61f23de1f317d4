-- For each word asked about, the documents in which it scored highest.
with asked as (
    select unnest(
        from_json($asked, '[{"id": "int", "explainer": "text", "target": "text", "word": "text", "is_wrong": "bool"}]'),
        recursive := true
    )
),

errors as (
    select row_index, target, entity as judged, true as is_error
    from _verdicts()
    where run_id = $run_id and not is_right and $sampled
),

occurrences as (
    select
        id,
        max({
            'score': score, 'row_index': scores.row_index, 'segment': segment, 'centre': char_start, 'entity': entity
        }) as best
    from (select * from word_scores where $sampled) as scores
    inner join asked using (explainer, target, word)
    left join errors
        on scores.row_index = errors.row_index and scores.target = errors.target and entity is not distinct from judged
    where run_id = $run_id and explainer in $explainers and (is_error or not is_wrong)
    group by id, scores.row_index
)

select id, unnest(best)
from (select id, unnest(max(best, $doc_count)) as best from occurrences group by id)
order by id, best desc
