-- For each row of a new run (age 0), the rows of earlier runs that have the same input and label, wherever they stand.
-- Repeats are paired in order, so that a shard draws on few others.
-- Equal placeholders may stand for different things, unless they lie in the same piece, whose id covers its originals.
with inputs as (
    select
        parts.run_id,
        parts.age,
        parts.shard_size,
        parts.first_row + corpus.part_row as row_index,
        if(
            regexp_matches(concat(text, text_pair), $placeholder::varchar),
            coalesce(pieces.piece_place, part_id || ':' || part_row),
            null
        ) as place,
        md5_number(to_json([corpus.text, corpus.text_pair, md5(corpus.image_bytes), corpus.label, place])) as digest
    from _stored_whole('corpus') as corpus
    inner join parts using (part_id)
    left join pieces using (part_id, part_row)
    where corpus.reason is null
),

numbered as (
    select *, row_number() over (partition by age, digest order by row_index) as repeat
    from inputs
)

select
    own.row_index,
    earlier.run_id as donor_run,
    earlier.row_index // earlier.shard_size as donor_shard,
    earlier.row_index as donor_row
from numbered as own
inner join numbered as earlier using (digest, repeat)
where own.age = 0 and earlier.age > 0
order by own.row_index, earlier.age
