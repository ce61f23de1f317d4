-- What each spelling has meant in the late labels of a run's series, or of the run alone. The commonest meaning comes last.
select spelling, label
from _stored('labels')
inner join runs using (run_id)
where spelling is not null and (run_id = $run_id or series_id = $series_id)
group by spelling, label
order by count(*), label
