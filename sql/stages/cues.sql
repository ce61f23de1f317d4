-- The frozen plan: for as many nominees as the budget allows, the documents that hold each, and those to change.
with explained as not materialized (
    select *, md5($seed || ':cue:' || row_index) as draw, if($has_classes, label_classes, null) as labels
    from _stored('documents')
    where status = 'ok'
),

holdings as (
    select cue, row_index, draw
    from (select row_index, draw, unnest(list_distinct(words)) as word from explained) as held
    inner join (select cue, len(words) as size, unnest(words) as word from nominees) as wanted using (word)
    group by cue, row_index, draw, size
    having count(*) = size
),

-- A frequent cue keeps 1,000 of its documents, which stand for the rest.
kept as (
    select cue, count(*) / least(count(*), 1000) as weight, unnest(min_by(row_index, draw, 1000)) as row_index
    from holdings
    group by cue
    having count(*) >= $min_doc_count
),

holders as (
    select
        cue,
        target,
        row_index,
        nominees.words,
        weight,
        list_contains(predicted_classes, target) as is_predicted,
        list_contains(labels, target) as is_label,
        case
            when is_predicted and row_number() over (partition by cue, is_predicted order by draw) <= $removals then 'removal'
        end as action,
        token_count
    from kept
    inner join nominees using (cue)
    inner join explained using (row_index)
),

-- All the cues of a class go into the same documents, so that their rates compare closely.
classes as (
    select
        target,
        avg(list_contains(labels, target)::int) as base_share,
        min_by(row_index, draw, $insertions) filter (not list_contains(predicted_classes, target)) as hosts
    from (select distinct target from nominees) as targets
    cross join explained
    group by target
),

insertions as (
    select cue, target, row_index, 'insertion' as action, token_count + 2 * len(nominees.words) as token_count
    from (select target, unnest(hosts) as row_index from classes) as hosts
    inner join nominees using (target)
    inner join explained using (row_index)
    where not list_has_any(explained.words, nominees.words) and cue in (select cue from holders where action is not null)
),

wished as (
    select * from holders union all by name select * from insertions
),

afforded as (
    select cue
    from wished
    where action is not null
    group by cue
    qualify sum(sum(token_count)) over (order by cue) <= $budget
),

places as (
    select
        cue,
        row_index,
        part_id,
        part_row,
        list_transform(
            list_sort(list_transform(holders.words, lambda word: list_position(explained.words, word))),
            lambda place: {
                'place': place,
                'segment': token_segments[word_token_starts[place] + 1],
                'first': word_char_starts[place] + 1,
                'last': word_char_ends[place]
            }
        ) as spans,
        len(spans) = 2 and spans[2].place = spans[1].place + 1 and spans[2].segment = spans[1].segment as is_joined,
        if(is_joined, [struct_update(spans[1], "last" := spans[2].last)], spans) as phrase_spans
    from holders
    inner join explained using (row_index)
    where action is not null
),

spellings as (
    select
        cue,
        row_index,
        list_transform(phrase_spans, lambda span: span.segment) as segments,
        list_transform(phrase_spans, lambda span: if(span.segment = 0, text, text_pair)[span.first:span.last]) as phrases
    from places
    inner join _stored_whole('corpus') using (part_id, part_row)
),

planned as (
    select * from wished semi join afforded using (cue)
),

groups as (
    select row_index, ntile($group_count) over (order by row_index) - 1 as group_index
    from (select distinct row_index from planned where action is not null)
)

select
    (select run_id from runs) as run_id,
    cue,
    target,
    row_index,
    words,
    weight,
    is_predicted,
    is_label,
    base_share,
    action,
    if(action is null, null, group_index) as group_index,
    segments,
    phrases
from planned
inner join classes using (target)
left join groups using (row_index)
left join spellings using (cue, row_index)
order by cue, row_index
