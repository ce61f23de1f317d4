-- How often each cue flips a prediction. A pair that is no suspect is listed only if most of its flips need both its
-- words; otherwise it only repeats one of them.
create or replace temp view _cue_rates as
with trials as (
    select run_id, cues.target, cues.words, trials.* exclude (run_id), held.is_label
    from _stored('interventions') as trials
    inner join _cues as cues using (run_id, cue)
    left join (select run_id, cue, row_index, is_label from _planned_cues()) as held using (run_id, cue, row_index)
),

counts as (
    select
        run_id,
        cue,
        count(*) filter (action = 'insertion') as insertion_count,
        count(*) filter (action = 'insertion' and is_flipped) as flip_count,
        count(*) filter (action = 'removal') as removal_count,
        count(*) filter (action = 'removal' and is_flipped) as removal_flip_count,
        -- The most telling are the wrong predictions that rest on the cue.
        min_by(row_index, (action = 'insertion', is_label is not false, row_index), 5) filter (is_flipped) as flipped_rows
    from trials
    group by all
),

joint_flips as (
    select pair.run_id, pair.cue, count(*) as joint_count
    from trials as pair
    anti join (select * from trials where len(words) = 1 and is_flipped) as alone
        on pair.run_id = alone.run_id
        and pair.target = alone.target
        and pair.row_index = alone.row_index
        and list_contains(pair.words, alone.words[1])
    where len(pair.words) = 2 and pair.action = 'insertion' and pair.is_flipped
    group by all
)

select
    cues.*,
    insertion_count,
    flip_count / nullif(insertion_count, 0) as flip_rate,
    _wilson(flip_count, insertion_count, -1) as ci_low,
    _wilson(flip_count, insertion_count, 1) as ci_high,
    removal_count,
    removal_flip_count / nullif(removal_count, 0) as removal_rate,
    _wilson(removal_flip_count, removal_count, -1) as removal_ci_low,
    _wilson(removal_flip_count, removal_count, 1) as removal_ci_high,
    flipped_rows
from _cues as cues
inner join counts using (run_id, cue)
left join joint_flips using (run_id, cue)
where len(words) = 1 or is_suspect or joint_count > flip_count / 2;
