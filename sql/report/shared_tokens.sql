-- The tokens in the top k of several classes, spelled as they are in the texts. A dash marks a cut inside a word.
with shared as (
    select
        token_id,
        list(target order by rank, target)[:4] as targets,
        count(*) as class_count,
        list(rank order by rank)[2] as least_k
    from class_tokens
    where run_id = $run_id and explainer = $explainer and rank <= $k
    group by all
    having class_count > 1
),

occurrences as (
    select token_id, row_index, segment, char_start, char_end
    from token_scores
    where
        run_id = $run_id
        and explainer = $explainer
        and $sampled
        and list_contains((select list(token_id) from shared), token_id)  -- a join would hold all the tokens
        and char_start is not null
    qualify
        dense_rank() over (partition by token_id order by row_index) <= greatest(20, $min_doc_count)
        -- To cut a piece from a text, DuckDB goes through all of it.
        and row_number() over (partition by token_id, row_index order by target, entity, position) <= 5
),

spellings as (
    select
        token_id,
        row_index,
        if(segment = 1, text_pair, text) as whole,
        whole[char_start + 1:char_end] as piece,
        char_start > 0 and regexp_matches(whole[char_start:char_start + 1], '^\pL\pL') as is_ending
    from occurrences
    inner join (select * from documents where run_id = $run_id and $sampled) using (row_index)
),

common_spellings as (
    select token_id, lower(trim(piece)) as token, mode(is_ending) as is_ending, count(distinct row_index) as doc_count
    from spellings
    group by 1, 2
    having doc_count >= $min_doc_count and token != ''
    qualify row_number() over (partition by token_id order by doc_count desc, token) = 1
)

select if(is_ending, '-', '') || token as token, least_k, class_count, targets
from shared
inner join common_spellings using (token_id)
order by least_k, token
limit $token_count
