-- For each phrase, some texts that hold both it and a contact detail. Case and white space do not count.
with texts as (
    select run_id, row_index, unnest([corpus.text, corpus.text_pair]) as text
    from _stored('documents')
    semi join _private_places using (run_id, row_index)
    inner join _stored_whole('corpus') as corpus using (part_id, part_row)
    where run_id in $run_ids
),

phrases as (
    select phrase, regexp_replace(lower(phrase), '\s', '', 'g') as squeezed
    from unnest($phrases::varchar[]) as asked (phrase)
)

select phrase, unnest(min_by(text, (run_id, row_index), $text_count)) as text
from (select *, regexp_replace(lower(text), '\s', '', 'g') as squeezed from texts) as texts
inner join phrases on contains(texts.squeezed, phrases.squeezed)
group by phrase
