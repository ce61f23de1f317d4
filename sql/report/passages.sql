-- The words within reach of each place, with their scores as shares of the document's largest.
with places as (
    select unnest(
        from_json(
            $places,
            '[{
                "id": "int", "explainer": "text", "target": "text", "row_index": "long", "segment": "int", "centre": "int",
                "entity": "int"
            }]'
        ),
        recursive := true
    )
),

words as (
    select
        *,
        score / nullif(max(abs(score)) over (partition by row_index, explainer, target, entity), 0) as strength
    from word_scores
    where run_id = $run_id and explainer in $explainers and list_contains($rows, row_index)
),

passages as (
    select
        id,
        row_index,
        segment,
        words.entity,
        min(char_start) as first,
        max(char_end) as last,
        list(
            {
                'start': char_start,
                'end': char_end,
                'score': coalesce(score, 0),
                'strength': coalesce(strength, 0),
                'is_private': word is null
            }
            order by char_start
        ) as words
    from places
    inner join words using (row_index, explainer, target, segment)
    where char_start between centre - $reach and centre + $reach and words.entity is not distinct from places.entity
    group by all
)

select
    id,
    segment,
    first,
    words,
    if(segment = 1, text_pair, text)[first + 1:least(last, first + 3 * $reach)] as text,
    length(rtrim(if(segment = 1, text_pair, text))) > last as goes_on,
    if(segment = 1, answer_start, found.char_start) as answer_start,
    if(segment = 1, answer_end, found.char_end) as answer_end
from passages
inner join (select * from documents where run_id = $run_id and list_contains($rows, row_index)) using (row_index)
left join (
    select row_index, entity, char_start, char_end from _stored('entities') where run_id = $run_id
) as found using (row_index, entity)
