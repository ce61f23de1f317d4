-- Each labelled class's F1 by both models, and the rows in which only one of them predicts it, rightly or wrongly.
with votes as (
    select
        unnest(list_distinct(list_concat(label_classes, current_classes, candidate_classes))) as name,
        label_classes,
        current_classes,
        candidate_classes
    from _gate_rows
    where gain is not null
),

marked as (
    select
        name,
        list_contains(label_classes, name) as is_label,
        list_contains(current_classes, name) is true as by_current,
        list_contains(candidate_classes, name) is true as by_candidate
    from votes
),

counts as (
    select
        name,
        count(*) filter (is_label) as size,
        count(*) filter (by_current) as current_count,
        count(*) filter (by_candidate) as candidate_count,
        count(*) filter (is_label and by_current) as current_hits,
        count(*) filter (is_label and by_candidate) as candidate_hits,
        count(*) filter (is_label and by_candidate and not by_current) as gained_hits,
        count(*) filter (is_label and by_current and not by_candidate) as lost_hits,
        count(*) filter (not is_label and by_candidate and not by_current) as gained_errors,
        count(*) filter (not is_label and by_current and not by_candidate) as lost_errors
    from marked
    group by name
)

select
    name,
    size,
    2 * current_hits / (size + current_count) as current,
    2 * candidate_hits / (size + candidate_count) as candidate,
    2 * (current_hits + candidate_hits) / (2 * size + current_count + candidate_count) as pooled,
    gained_hits,
    lost_hits,
    gained_errors,
    lost_errors
from counts
where size >= $least
order by name
