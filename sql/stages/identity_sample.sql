-- A seeded sample of the documents, in the order of the draw, each with the part of its texts that the model read.
-- `weight` is how many of the run's documents each stands for.
with drawn as (
    select row_index, token_count, md5($seed || ':identity:' || row_index) as draw
    from _stored('documents')
    where status = 'ok' and window_count <= $most_windows
    order by draw
    limit $most_documents
),

sample as (
    select row_index, draw from drawn qualify sum(token_count) over (order by draw) <= $most_tokens
),

spans as (
    select
        row_index,
        draw,
        part_id,
        part_row,
        predicted_classes,
        window_count,
        is_truncated,
        word_char_starts as starts,
        word_char_ends as ends,
        len(list_filter(word_token_starts, lambda token: token_segments[token + 1] = 0)) as first_text_words
    from _stored('documents')
    inner join sample using (row_index)
)

select
    row_index,
    predicted_classes,
    window_count,
    list_filter(
        [
            if(is_truncated, corpus.text[starts[1] + 1:ends[first_text_words]], corpus.text),
            if(is_truncated, corpus.text_pair[starts[first_text_words + 1] + 1:ends[-1]], corpus.text_pair)
        ],
        lambda text: text is not null
    ) as texts,
    (select count(*) from _stored('documents') where status = 'ok') / count(*) over () as weight
from spans
inner join _stored_whole('corpus') as corpus using (part_id, part_row)
order by draw
