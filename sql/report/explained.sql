-- The explainers that stored scores, and the classes that they explained, the most explained first.
with sizes as (
    select explainer, method, target, sum(doc_count) as size from class_tokens where run_id = $run_id group by all
)

select
    (
        select coalesce(list(explainer order by method != 'gates', explainer), [])
        from (select distinct explainer, method from sizes)
    ) as explainers,
    (
        select coalesce(list(target order by size desc, target), [])
        from (select target, max(size) as size from sizes group by all)
    ) as targets
