-- For each run, what best tells the rows whose served answer differs from the others, if anything does beyond chance.
create or replace temp view _served_traits as
with logged as materialized (
    select
        answers.* exclude (part_id, part_row),
        source,
        meta,
        regexp_matches(concat(text, text_pair), '\p{Lu}') as has_capitals,
        regexp_matches(concat(text, text_pair), '[^\x00-\x7f]') as is_beyond_ascii,
        regexp_matches(concat(text, text_pair), '</?\pL[^>]*>|&\w+;|https?://') as has_markup,
        regexp_matches(concat(text, text_pair), '\n') as has_lines
    from _served_rows as answers
    inner join _stored_whole('corpus') using (part_id, part_row)
),

traits as (
    select run_id, differs, unnest(
        [
            if(is_truncated, ('cut', 'that are cut'), null),
            if(has_capitals, ('case', 'that have capital letters'), null),
            if(is_beyond_ascii, ('characters', 'that have accents, emoji or other characters beyond ASCII'), null),
            if(has_markup, ('characters', 'that have markup or a link'), null),
            if(has_lines, ('characters', 'that have line breaks'), null),
            ('time', 'of ' || day),
            ('source', 'of the file “' || source || '”'),
            ('class', 'that were served as ' || coalesce(nullif(served, ''), 'no class')),
            ('class', 'that this model predicts as ' || coalesce(nullif(predicted, ''), 'no class'))
        ]::struct(family varchar, trait varchar)[]
        || [
            if(token_count > edge, ('length', 'of more than ' || edge || ' tokens'), ('short', 'of at most ' || edge || ' tokens'))
            for edge in [8, 16, 32, 64, 128, 256, 512]
        ]
        || [('source', 'where “' || cell.key || ' = ' || cell.value || '”') for cell in map_entries(meta)],
        recursive := true
    )
    from logged
),

counts as (
    select run_id, family, trait, count(*) as size, count(*) filter (differs) as hits
    from traits
    where trait is not null
    group by all
),

tested as (
    select
        *,
        total - size as rest_size,
        total_hits - hits as rest_hits,
        _gap_z(hits, size, rest_hits, rest_size) as z,
        count(*) over (partition by run_id) as tried
    from counts
    inner join (select run_id, count(*) as total, count(*) filter (differs) as total_hits from logged group by run_id) using (run_id)
    inner join runs using (run_id)
    where size < total and size >= coalesce((runs.settings ->> 'min_doc_count')::bigint, 1)
)

select run_id, family, trait, size, hits, rest_size, rest_hits
from tested
where z > _critical_z(tried)
qualify row_number() over (partition by run_id order by round(z, 9) desc, family != 'cut', family != 'time', trait) = 1;
