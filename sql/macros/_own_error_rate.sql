-- The most that a model gets wrong in the quarter of its predictions of which it is surest, if the labels are right
-- and it gets `error_rate` wrong in all. Six times the cube lies just above what two overlapping bell curves of scores
-- give: 0.6% for an error rate of 10%, and 5% for one of 20%. From 41% on, its sureness says nothing.
create or replace temp macro _own_error_rate(error_rate) as least(error_rate, 6 * error_rate ^ 3);
