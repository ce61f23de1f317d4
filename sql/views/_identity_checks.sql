-- `smallest_effect` is the excess over neutral words that the best sampled identity would show four times in five.
create or replace temp view _identity_checks as
with tested as (
    select
        run_id,
        count(*) as tested_count,
        string_agg(identity, ', ' order by identity) as identities,
        min(_visible_excess(tried_count, neutral_count, neutral_rate, critical_z)) as smallest_effect,
        any_value(neutral_count) as neutral_count
    from _identity_rates
    where member is null
    group by run_id
)

select
    run_id,
    'identity' as kind,
    if(tested.neutral_count > 0, tested.tested_count, 0) as tested_count,
    tested.smallest_effect,
    case
        when runs.head = 'token-classification' then 'does not apply to entities'
        when tested.smallest_effect is not null then format(
            '{} (English words only): at best, {:.0f} points more changes than for neutral words would have been seen',
            identities,
            ceil(100 * tested.smallest_effect)
        )
        when tested.neutral_count > 0 then identities || ' (English words only): too few mentions to tell'
        when tested.neutral_count = 0 then 'no neutral English words to compare with'
        when run_id in (select run_id from _listed where "table" = 'swaps')
            then 'no gender, nationality, religion or first name was found (English words only)'
        else 'no trials'
    end as message
from runs
left join tested using (run_id)
-- Only images have no IDF.
where runs.head != 'question-answering' and runs.idf_source != 'none';
