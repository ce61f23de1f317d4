-- One cell's term of the likelihood-ratio statistic (G) of a table of counts.
create or replace temp macro _deviance(observed, expected) as
case when observed > 0 and expected > 0 then 2 * observed * ln(observed / expected) else 0 end;
