-- The documents that may hold a contact detail, with the place of each of their words.
select
    run_id,
    row_index,
    corpus.text,
    corpus.text_pair,
    list_transform(words, lambda word, i: {
        'word': word,
        'segment': token_segments[word_token_starts[i] + 1],
        'char_start': word_char_starts[i],
        'char_end': word_char_ends[i]
    }) as places
from _stored('documents')
inner join _stored_whole('corpus') as corpus using (part_id, part_row)
where
    run_id in $run_ids
    and words is not null
    and (len($words::varchar[]) = 0 or list_has_any(words, $words::varchar[]))
    and regexp_matches(concat_ws(' ', corpus.text, corpus.text_pair), $suspect)
