-- Accuracy is against the labels, over the documents that have one. Agreement is with the prediction on the whole text.
create or replace temp macro _game_curves(sliced_by, kept) as table
select
    run_id,
    audit,
    model,
    window_start,
    explainer,
    method,
    slice,
    game,
    fraction,
    count(distinct row_index) as doc_count,
    weighted_avg(is_correct::int, sample_weight) as accuracy,
    weighted_avg(is_unchanged::int, sample_weight) as agreement,
    weighted_avg(probability, sample_weight) as probability,
    weighted_avg(change, sample_weight) as change
from _sliced('game_steps', sliced_by, kept)
group by all;
