-- Those of the words that some document still has. A pair, written `a + b`, needs both of its own.
with asked as (
    select word, string_split(word, ' + ') as parts from unnest($words::varchar[]) as words (word)
),

held as (
    select distinct unnest(list_intersect(words, (select flatten(list(parts)) from asked))) as part
    from _stored('documents')
)

select word from asked where list_has_all((select list(part) from held), parts)
