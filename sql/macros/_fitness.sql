-- How well the scores of `target` against `foil` tell why a document got the class `predicted` and not `label`. 1 is the
-- best, and null means not at all. The label's scores count with the opposite sign. `asked` is the run's --foil.
-- Scores against the runner-up are close to those with no foil. Against a third class that was named, they may well
-- speak for the label too.
create or replace temp macro _fitness(target, foil, asked, predicted, label) as
case
    when target = predicted and foil = label then 1
    when target = label and foil = predicted then 2
    when target = predicted and (foil is null or asked in ('runner-up', predicted) or coalesce(label, predicted) = predicted)
        then 3
    when target = label and foil is null then 4
end;
