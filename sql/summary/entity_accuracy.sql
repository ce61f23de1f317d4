-- All entities together, and then each class, the most predicted first.
select class, entity_count, predicted_count, label_count, "precision", recall, f1
from entity_accuracy
where run_id = $run_id
order by class is not null, entity_count desc, class
