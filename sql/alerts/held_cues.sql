-- The cues that each run's views still name.
select run_id, word from shortcuts
union
select run_id, cue as word from findings where cue is not null
