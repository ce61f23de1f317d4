-- The frozen plan of the trials: the documents that hold each cue, those that are to gain a class's cues, and those from
-- which the judge learns the classes.
with explained as not materialized (
    select *, md5($seed || ':cue:' || row_index) as draw, if($has_classes, label_classes, null) as labels
    from _stored('documents')
    where status = 'ok'
),

holdings as (
    select turn, row_index, draw
    from (select row_index, draw, words as own_words, unnest(list_distinct(words)) as word from explained) as held
    inner join nominees on held.word = nominees.needed[1]
    where case
        when len(needed) = 1 then true
        when not list_has_all(own_words, needed) then false
        else letters is null or contains(array_to_string(own_words, ''), letters)
    end
    union all
    select turn, row_index, draw
    from (select turn, pattern from nominees where pattern is not null) as patterns
    cross join explained
    inner join _stored_whole('corpus') using (part_id, part_row)
    where holds_pattern(text, pattern) or holds_pattern(text_pair, pattern)
),

-- A frequent cue keeps 1,000 of its documents, which stand for the rest.
kept as (
    select turn, count(*) / least(count(*), 1000) as weight, unnest(min_by(row_index, draw, 1000)) as row_index
    from holdings
    inner join nominees using (turn)
    group by turn, typed
    having count(*) >= $min_doc_count or typed is not null
),

holders as (
    select turn, row_index, weight, draw, predicted_classes, labels from kept inner join explained using (row_index)
),

-- A suspect is tried for the four classes that its documents get most often, or else for the largest.
suspects as (
    select nominees.turn, sizes.target
    from nominees
    cross join (
        select target, count(*) as size from (select unnest(predicted_classes) as target from explained) group by all
    ) as sizes
    left join (
        select turn, target, count(*) as own_count
        from (select turn, unnest(predicted_classes) as target from holders)
        group by all
    ) as own on own.turn = nominees.turn and own.target = sizes.target
    where typed is not null
    qualify row_number() over (partition by nominees.turn order by own_count desc nulls last, size desc, sizes.target) <= 4
),

cues as (
    select *, row_number() over (order by turn, target) as cue
    from (
        select turn, suspects.target, words, typed from suspects inner join nominees using (turn)
        union all
        select turn, target, words, typed from nominees where target is not null and turn in (select turn from kept)
    )
    qualify turn = min(turn) over (partition by target, words)
),

classes as (
    select
        target,
        (dense_rank() over (order by target) - 1) % $group_count as group_index,
        avg(list_contains(labels, target)::int) as base_share,
        min_by(row_index, draw, $hosts) filter (not list_contains(predicted_classes, target)) as hosts
    from (select distinct target from cues) as targets
    cross join explained
    group by target
),

-- The documents that show how a cue is typed and where. Those that are predicted as its class also lose it.
cue_rows as (
    select
        cue,
        target,
        row_index,
        words,
        weight,
        list_contains(predicted_classes, target) as is_predicted,
        list_contains(labels, target) as is_label,
        if(row_number() over (partition by cue order by is_predicted desc, draw) <= $removals, 'holder', null) as action,
        draw
    from cues
    inner join holders using (turn)
    union all by name
    select cue, target, words, 0 as weight, typed as phrases from cues where typed is not null
    union all by name
    select target, row_index, 'host' as action, draw
    from (select target, unnest(hosts) as row_index from classes) as hosts
    inner join explained using (row_index)
),

-- As many of each predicted class, as far as it has them.
lessons as (
    select row_index, 'lesson' as action, draw
    from (select unnest(min_by(row_index, draw, $lessons)) as row_index from explained group by predicted_classes)
    inner join explained using (row_index)
    order by row_number() over (partition by predicted_classes order by draw), draw
    limit $lessons
)

select (select run_id from runs) as run_id, * exclude (draw)
from (select * from cue_rows inner join (select * exclude (hosts) from classes) using (target) union all by name from lessons)
order by cue, target, draw
