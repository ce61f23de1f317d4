-- The text around each salient word, in 40 of the documents where it has more than an even share. Copies count once.
with places as (
    select target, word, row_index, share, unnest(place)
    from word_shares
    semi join (select target, words[1] as word from salient where len(words) = 1) as singles using (target, word)
    where excess > 0
    qualify row_number() over (partition by target, word order by md5(row_index::varchar)) <= 40
)

select
    target,
    word,
    if(segment = 0, text, text_pair)[greatest(char_start - 250, 1):char_end + 250] as passage,
    max(share) as share
from places
inner join (select row_index, part_id, part_row from _stored('documents')) as documents using (row_index)
inner join _stored_whole('corpus') using (part_id, part_row)
group by all
order by all
