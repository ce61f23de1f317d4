-- The words that no list may name, since most of their documents have them only inside a contact detail. A word
-- without digits, such as "support", is still named if enough documents use it as a word.
create or replace temp table _private_words as
with pieces as (
    select word, count(distinct (run_id, row_index)) as inside_count
    from _private_places
    where not is_also_outside
    group by word
),

holders as (
    select word, count(*) as doc_count
    from (select unnest(list_distinct(words)) as word from _stored('documents') where run_id in $run_ids)
    semi join pieces using (word)
    group by word
)

select word
from pieces
inner join holders using (word)
where
    doc_count - inside_count < inside_count
    and (doc_count - inside_count < $min_doc_count or regexp_matches(word, '\p{Nd}'))
