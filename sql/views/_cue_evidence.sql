-- What is known of each cue. A row with a `form` belongs to a document that holds the cue. Any other is a host: a document
-- that could gain it, with its own results if it was tried. Where the holders' rows have the means, those are taken.
create or replace temp view _cue_evidence as
with evidence as (
    select
        *,
        form is null as is_host,
        -- A sure model's log-odds either jump or hardly move, and without the root the jumps would drown the rest.
        if(is_host, sign(effect_z) * sqrt(abs(effect_z)), null) as lead
    from _stored('evidence')
)

select
    run_id,
    cue,
    any_value(form) as form,
    any_value(place) as place,
    any_value(link) as link,
    any_value(stand_ins) as stand_ins,
    count(*) filter (is_host) as host_count,
    avg(effect) as effect,
    avg(neutral_flip_rate) as neutral_flip_rate,
    avg(clear_flip_rate) as clear_flip_rate,
    -- Student's t of the mean lead over neutral words, as a normal score: the signed root of its likelihood ratio.
    if(
        count(lead) >= 2,
        sign(avg(lead)) * sqrt((count(lead) - 1.5) * ln(1 + avg(lead) ^ 2 / greatest(var_pop(lead), 1e-12))),
        any_value(effect_z) filter (not is_host)
    ) as effect_z,
    if(
        sum(evidence.effect) filter (is_host and stand_in_effect is not null) > 0,
        sum(stand_in_effect) / sum(evidence.effect) filter (stand_in_effect is not null),
        any_value(stand_in_effect) filter (not is_host)
    ) as stand_in_effect
from evidence
group by run_id, cue;
