-- A list of the candidate's classes, in the current model's names and in order.
create or replace temp macro _renamed(classes) as
list_sort(list_distinct(list_transform(
    classes, lambda name: coalesce((getvariable('class_names')::json::map(varchar, varchar))[name], name)
)))
