-- The sum of a list's items from `low` up to `high`, counted from 0. A slice would copy the whole list each time.
create or replace temp macro _span_sum(items, low, high) as
list_sum(list_transform(range(low + 1, high + 1), lambda place: items[place]));
