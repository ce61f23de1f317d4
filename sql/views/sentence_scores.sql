-- A sentence's score is the sum of its words'. A sentence of which the model read nothing has no row.
create or replace temp view sentence_scores as
-- To slice a text, DuckDB goes through all of it. So each is first cut into blocks of 64 characters, and a sentence is
-- sliced from the few that it lies in.
with texts as (
    select
        part_id,
        part_row,
        regexp_extract_all(text, '(?s).{1,64}') as first_blocks,
        regexp_extract_all(text_pair, '(?s).{1,64}') as second_blocks
    from _stored_whole('corpus')
)

select
    run_id,
    audit,
    model,
    window_start,
    row_index,
    doc_id,
    explainer,
    method,
    target,
    unnest(list_transform(sentences, lambda each: each.segment)) as segment,
    unnest(list_transform(sentences, lambda each: each.char_start)) as char_start,
    unnest(list_transform(sentences, lambda each: each.char_end)) as char_end,
    unnest(list_transform(sentences, lambda each: substring(
        array_to_string(
            list_transform(
                range(each.char_start // 64 + 1, each.char_end // 64 + 2),
                lambda block: if(each.segment = 0, first_blocks[block], second_blocks[block])
            ),
            ''
        ),
        each.char_start % 64 + 1,
        each.char_end - each.char_start
    ))) as sentence,
    unnest(list_transform(sentences, lambda each: _span_sum(scores, each.token_start, each.token_end))) as score,
    entity,
    foil
from _scored_documents
inner join _stored_whole('sentences') using (run_id, row_index)
inner join texts using (part_id, part_row);
