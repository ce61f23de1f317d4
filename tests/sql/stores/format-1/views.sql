-- The views of a saliency-ops store, for any DuckDB client. Run this file in the store's folder, or from elsewhere
-- after `set variable store = '/path/to/store';`. Run it again to see the runs that have finished since.
-- After `set variable superseded = true;` the views also show the runs that later ones have replaced.

-- Brackets keep the path's own *, ? and [ from being read as a pattern.
set variable saliency_root = regexp_replace(coalesce(getvariable('store'), '.'), '([*?\[])', '[\1]', 'g') || '/';

create or replace temp macro _newest(pattern) as table
select arg_max(content, filename) as content
from read_text(getvariable('saliency_root') || pattern)
group by parse_dirpath(filename);

-- The log comes first, so that every run that it names has its manifest.
set variable saliency_log = (select coalesce(list(content), []) from _newest('log/*/*/*.json'));
set variable saliency_manifests = (select coalesce(list(content), []) from _newest('manifests/*/*.json'));

-- A run of a series is current while it is the newest entry of its window's log.
create or replace temp table _shown as
select
    content,
    (content ->> '$.run.series_id') is null or (content ->> '$.run.run_id') in (
        select entry ->> 'run_id' from unnest(getvariable('saliency_log')::json[]) as entries (entry)
    ) as is_current
from unnest(getvariable('saliency_manifests')::json[]) as manifests (content)
where not coalesce((content ->> 'is_retired')::boolean, false);

delete from _shown where not (is_current or coalesce(getvariable('superseded'), false));

create or replace temp table _runs as
select unnest(from_json(content -> 'run', '{
    "run_id": "varchar",
    "audit": "varchar",
    "model": "varchar",
    "window_start": "timestamptz",
    "window_end": "timestamptz",
    "precision": "varchar",
    "engine": "varchar",
    "idf_source": "varchar",
    "doc_count": "bigint",
    "settings": "json",
    "classes": ["varchar"],
    "head": "varchar",
    "thresholds": "map(varchar, double)",
    "max_length": "bigint",
    "created_at": "timestamptz",
    "series_id": "varchar",
    "timezone": "varchar",
    "skipped_count": "bigint",
    "failed_count": "bigint",
    "has_tokens": "boolean",
    "explainer_versions": "map(varchar, bigint)",
    "token_idf": {"table_id": "varchar", "doc_count": "bigint"},
    "word_idf": {"table_id": "varchar", "doc_count": "bigint"}
}')), is_current
from _shown;

-- Each table is exactly the files that the manifests list, or else a file of no rows that gives it its columns. That one
-- never goes in front of the others: DuckDB takes the first file for a sample, and would plan its joins for no rows.
set variable saliency_files = (
    with listed as (
        select unnest(from_json(content -> 'files', '[{"table": "varchar", "path": "varchar"}]'), recursive := true)
        from _shown
    ),

    tables as (
        select
            name,
            coalesce(
                (select list(distinct path order by path) from listed where listed."table" = name),
                ['schemas/' || name || '.parquet']
            ) as paths
        from unnest([
            'corpus', 'documents', 'scores', 'games', 'metric_results', 'coherence', 'token_sums', 'word_sums',
            'frequencies', 'alerts', 'cues', 'interventions'
        ]) as names (name)
    )

    select map(list(name), list(list_transform(paths, lambda path: getvariable('saliency_root') || path)))
    from tables
);

-- Each run's files of sums, spelled as DuckDB spells them. A join on the name opens no other run's.
create or replace temp table _sum_files as
select listed.run_id, regexp_replace(own.file, 'schemas/token_sums.parquet$', '') || listed.path as filename
from (
    select
        content ->> '$.run.run_id' as run_id,
        unnest(from_json(content -> 'files', '[{"table": "varchar", "path": "varchar"}]'), recursive := true)
    from _shown
) as listed
cross join glob(getvariable('saliency_root') || 'schemas/token_sums.parquet') as own
where listed."table" in ('token_sums', 'word_sums');

-- Until the views are made, so that making them opens none of the listed files.
create or replace temp macro _files(name) as [getvariable('saliency_root') || 'schemas/' || name || '.parquet'];

-- One stored table. Hive detection is off, or a folder named like `label=1` above the store would overrule a column.
create or replace temp macro _stored(name) as table
select * from read_parquet(_files(name), hive_partitioning = false);

-- Half the width of the 95% Student interval for a mean of n values; null for a single value.
-- The quantile comes from a table up to 5 degrees of freedom, and beyond from its series in 1 / (n - 1).
create or replace temp macro _margin_of_error(deviation, n) as
deviation / sqrt(n) * case
    when n > 6 then 1.959964 + 2.372271 / (n - 1) + 2.822499 / (n - 1) ^ 2 + 2.555850 / (n - 1) ^ 3 + 1.589534 / (n - 1) ^ 4
    when n > 1 then [12.706205, 4.302653, 3.182446, 2.776445, 2.570582][n - 1]
end;

-- An aggregate: half the width of the 95% interval for a weighted mean, from each value's distance to that mean.
-- The degrees of freedom come from Kish's effective sample size. With equal weights it is Student's interval.
create or replace temp macro _effective_size(weight) as greatest(2, round(sum(weight) ^ 2 / sum(weight ^ 2))::bigint);

create or replace temp macro _weighted_margin(distance, weight) as
_margin_of_error(
    sqrt(_effective_size(weight) * sum((weight * distance) ^ 2) * count(*) / nullif(count(*) - 1, 0)) / sum(weight),
    _effective_size(weight)
);

-- One end of the 95% Wilson interval for a share of `hits` in n: the lower for a `side` of -1, and the upper for 1.
create or replace temp macro _wilson(hits, n, side) as
case
    when n = 0 then null
    when hits = if(side < 0, 0, n) then hits / n
    else (hits + 1.959964 ^ 2 / 2 + side * 1.959964 * sqrt(hits * (n - hits) / n + 1.959964 ^ 2 / 4)) / (n + 1.959964 ^ 2)
end;

-- The inverse document frequency of a term that `doc_count` of `total` documents hold; null counts as none.
-- Where nothing was counted, as for patches, every term weighs the same.
create or replace temp macro _idf(doc_count, total) as if(total = 0, 1, ln((1 + total) / (1 + coalesce(doc_count, 0))));

-- One model over one set of rows.
create or replace temp view runs as
select * exclude (token_idf, word_idf) from _runs;

-- What the alerts found, when the run was last audited with any. `rank` is 1 for each alert's gravest finding.
create or replace temp view alerts as
select
    run_id,
    runs.audit,
    runs.model,
    runs.window_start,
    found.alert,
    found.rank,
    found.message,
    found.explainer,
    split_part(found.explainer, ':', 1) as method,
    found.target,
    found.word,
    found.value
from _stored('alerts') as found
inner join runs using (run_id);

-- Every input row: explained, or with the reason why not.
create or replace temp view documents as
with failures as (
    select
        run_id,
        row_index,
        min(if(target is null, 'skipped', 'failed')) as status,
        min(if(target is null, reason, explainer || ': ' || reason)) as reason
    from _stored('scores')
    where reason is not null
    group by all
)

select
    run_id,
    runs.audit,
    runs.model,
    runs.window_start,
    row_index,
    documents.doc_id,
    corpus.text,
    documents.label,
    documents.predicted,
    documents.probability,
    documents.logits,
    documents.token_count,
    documents.is_truncated,
    coalesce(failures.status, documents.status) as status,
    coalesce(documents.reason, failures.reason) as reason,
    corpus.meta,
    corpus.source,
    corpus.text_pair,
    corpus.image,
    documents.is_correct,
    documents.value,
    documents.answer_start,
    documents.answer_end,
    documents.unread_count,
    documents.window_count
from _stored('documents') as documents
inner join runs using (run_id)
inner join _stored('corpus') as corpus using (part_id, part_row)
left join failures using (run_id, row_index);

-- The model's output for each document and class. `is_label` is null where a document has no label.
create or replace temp view predictions as
with outputs as (
    select
        run_id,
        runs.audit,
        runs.model,
        runs.window_start,
        documents.row_index,
        documents.doc_id,
        unnest(runs.classes) as class,
        unnest(coalesce(documents.class_logits, documents.logits)) as logit,
        unnest(documents.probabilities) as probability,
        documents.predicted_classes,
        case runs.head
            when 'regression' then null
            when 'question-answering' then
                case when documents.label = '' then ['no answer'] when documents.label != '' then ['answer'] end
            else documents.label_classes
        end as label_classes
    from _stored('documents') as documents
    inner join runs using (run_id)
    where documents.status = 'ok'
)

select
    * exclude (predicted_classes, label_classes),
    list_contains(predicted_classes, class) as is_predicted,
    list_contains(label_classes, class) as is_label
from outputs;

-- Each image's file as it was read, and its mask's.
create or replace temp view images as
select
    run_id,
    runs.audit,
    runs.model,
    runs.window_start,
    documents.row_index,
    documents.doc_id,
    corpus.image,
    corpus.image_bytes,
    corpus.mask_bytes,
    documents.patch_rows,
    documents.patch_columns
from _stored('documents') as documents
inner join runs using (run_id)
inner join _stored('corpus') as corpus using (part_id, part_row)
where documents.patch_rows is not null;

-- Each document's tokens and words beside one explainer's scores, all still as lists.
create or replace temp view _scored_documents as
select
    runs.audit,
    runs.model,
    runs.window_start,
    scores.explainer,
    scores.method,
    scores.target,
    scores.scores,
    scores.layers,
    scores.diagnostics,
    documents.*
from _stored('scores') as scores
inner join _stored('documents') as documents on scores.run_id = documents.run_id and scores.row_index = documents.row_index
inner join runs on scores.run_id = runs.run_id
where scores.reason is null;

-- One score per position of the model's input, special tokens included. `token` is the vocabulary's own spelling.
-- An image's patches follow its special tokens, row by row.
create or replace temp view token_scores as
select
    run_id,
    audit,
    model,
    window_start,
    row_index,
    doc_id,
    explainer,
    method,
    target,
    unnest(range(token_count)) as position,
    unnest(token_ids) as token_id,
    unnest(tokens) as token,
    unnest(token_segments) as segment,
    unnest(token_char_starts) as char_start,
    unnest(token_char_ends) as char_end,
    unnest(token_is_special) as is_special,
    unnest(scores) as score,
    unnest(list_transform(patches, lambda patch: if(patch >= 0, patch // patch_columns, null))) as patch_row,
    unnest(list_transform(patches, lambda patch: if(patch >= 0, patch % patch_columns, null))) as patch_column
from (
    select *, range(patch_rows * patch_columns - token_count, patch_rows * patch_columns) as patches from _scored_documents
);

-- A word's score is the sum of its tokens'. `word` is in lower case; its offsets give it as it was typed.
create or replace temp view word_scores as
select
    run_id,
    audit,
    model,
    window_start,
    row_index,
    doc_id,
    explainer,
    method,
    target,
    unnest(words) as word,
    unnest(list_transform(word_token_starts, lambda first: token_segments[first + 1])) as segment,
    unnest(word_char_starts) as char_start,
    unnest(word_char_ends) as char_end,
    unnest(list_transform(word_token_starts, lambda first, i: list_sum(scores[first + 1:word_token_ends[i]]))) as score
from _scored_documents;

-- Each hidden state's term of a token's score, for the explainers that were asked for `terms=layers`.
create or replace temp view layer_scores as
with layers as (
    select *, unnest(range(len(layers))) as layer, unnest(layers) as terms
    from _scored_documents
)

select
    run_id,
    audit,
    model,
    window_start,
    row_index,
    doc_id,
    explainer,
    method,
    target,
    layer,
    unnest(range(token_count)) as position,
    unnest(tokens) as token,
    unnest(terms) as score
from layers;

-- What an explainer reports of its own accuracy on a document, such as its completeness error.
create or replace temp view diagnostics as
select
    run_id,
    audit,
    model,
    window_start,
    row_index,
    doc_id,
    explainer,
    method,
    target,
    unnest(map_keys(diagnostics)) as diagnostic,
    unnest(map_values(diagnostics)) as value
from _scored_documents;

-- How well each layer's hidden states decode: the mean probability that the decoder gives to any of the input's
-- tokens, and to the token at the same position.
create or replace temp view layer_coherence as
select run_id, runs.audit, runs.model, runs.window_start, layers.* exclude (run_id)
from _stored('coherence') as layers
inner join runs using (run_id);

-- Each token's scores, summed over the documents in which a class was explained, and weighted by its IDF.
create or replace temp view class_tokens as
select
    run_id,
    runs.audit,
    runs.model,
    runs.window_start,
    sums.explainer,
    sums.method,
    sums.target,
    sums.token_id,
    sums.token,
    sums.doc_count,
    sums.score_sum,
    _idf(frequencies.doc_count, runs.token_idf.doc_count) as idf,
    idf * sums.score_sum as weight,
    -- A filter reaches the files only if its column is in the partition.
    row_number() over (
        partition by run_id, runs.audit, runs.model, runs.window_start, sums.explainer, sums.method, sums.target
        order by weight desc, sums.token_id
    ) as rank
from read_parquet(_files('token_sums'), hive_partitioning = false, filename = true) as sums
inner join (_sum_files inner join _runs using (run_id)) as runs using (run_id, filename)
left join _stored('frequencies') as frequencies
    on runs.token_idf.table_id = frequencies.table_id and sums.token = frequencies.term;

-- Each word's scores, summed over the documents in which a class was explained, and weighted by its IDF.
create or replace temp view class_words as
select
    run_id,
    runs.audit,
    runs.model,
    runs.window_start,
    sums.explainer,
    sums.method,
    sums.target,
    sums.word,
    sums.doc_count,
    sums.score_sum,
    _idf(frequencies.doc_count, runs.word_idf.doc_count) as idf,
    idf * sums.score_sum as weight,
    -- A filter reaches the files only if its column is in the partition.
    row_number() over (
        partition by run_id, runs.audit, runs.model, runs.window_start, sums.explainer, sums.method, sums.target
        order by weight desc, sums.word
    ) as rank
from read_parquet(_files('word_sums'), hive_partitioning = false, filename = true) as sums
inner join (_sum_files inner join _runs using (run_id)) as runs using (run_id, filename)
left join _stored('frequencies') as frequencies
    on runs.word_idf.table_id = frequencies.table_id and sums.word = frequencies.term;

-- Each distinct word of a document. Its share is its score over the sum of all the document's word scores, taken
-- without their signs. So it lies from -1 to 1, whatever the scale of the model or explainer.
create or replace temp view _word_shares as
with scored as (
    select
        run_id,
        explainer,
        method,
        target,
        row_index,
        words,
        list_transform(word_token_starts, lambda first, i: list_sum(scores[first + 1:word_token_ends[i]])) as word_scores
    from _scored_documents
),

occurrences as (
    select
        * exclude (words, word_scores),
        list_sum(list_transform(word_scores, lambda score: abs(score))) as total,
        unnest(words) as word,
        unnest(word_scores) as score
    from scored
)

select run_id, explainer, method, target, row_index, word, sum(score) as score, sum(if(total > 0, score / total, 0)) as share
from occurrences
group by all;

-- The sums of _word_shares, which outlast a run's token rows. `target_doc_count` counts the class's explained documents.
create or replace temp view _class_shares as
select run_id, explainer, target, word, doc_count, share_sum, share_square_sum, target_doc_count
from _stored('word_sums');

-- The share of top-k tokens that two classes have in common, over all pairs of explained classes. Lower is better.
-- `ranking` names a table like class_tokens that also has a `slice`.
create or replace temp macro _token_overlap(ranking, largest_k) as table
with top_tokens as (
    -- In a list, a null slice joins with itself.
    select *, [slice] as slice_key from query_table(ranking) where rank <= largest_k
),

class_pairs as (
    select
        run_id,
        audit,
        model,
        window_start,
        explainer,
        method,
        slice,
        slice_key,
        count(distinct target) * (count(distinct target) - 1) / 2 as pair_count
    from top_tokens
    group by all
    having pair_count > 0
),

-- A token that enters a class's top k makes one pair with each class that held it already.
entries as (
    select
        run_id,
        explainer,
        slice_key,
        rank,
        row_number() over (partition by run_id, explainer, slice_key, token_id order by rank) - 1 as new_count
    from top_tokens
),

gains as (
    select run_id, explainer, slice_key, rank, sum(new_count) as new_count from entries group by all
),

counts as (
    select class_pairs.*, sizes.k, sum(if(gains.rank <= sizes.k, gains.new_count, 0))::bigint as shared_count
    from class_pairs
    inner join gains using (run_id, explainer, slice_key)
    cross join range(1, largest_k + 1) as sizes (k)
    group by all
)

select * exclude (slice_key, pair_count), shared_count / (k * pair_count) as overlap
from counts;

create or replace temp macro token_overlap_up_to(largest_k) as table
with ranking as (
    select *, null::varchar as slice from class_tokens
)

select * exclude (slice) from _token_overlap('ranking', largest_k);

create or replace temp view token_overlap as
select * from token_overlap_up_to(100);

-- Each word or pair that was tried, while enough documents hold it: some may have been forgotten since.
create or replace temp view _cues as
select
    run_id,
    runs.audit,
    runs.model,
    runs.window_start,
    cues.cue,
    cues.target,
    array_to_string(cues.words, ' + ') as word,
    cues.words,
    round(sum(cues.weight))::bigint as doc_count,
    avg(cues.is_predicted::int) as predicted_share,
    avg(cues.is_label::int) as label_share,
    label_share - any_value(cues.base_share) as label_skew,
    any_value(coalesce(from_json(runs.settings -> 'accept', '["varchar"]'), [])) as accepted
from _stored('cues') as cues
inner join runs using (run_id)
where cues.words is not null
group by run_id, runs.audit, runs.model, runs.window_start, cues.cue, cues.target, cues.words
having round(sum(cues.weight)) >= any_value(coalesce((runs.settings ->> 'min_doc_count')::bigint, 1));

-- One document that lost or gained a word, and whether its prediction left the target or moved to it.
create or replace temp view interventions as
select
    run_id,
    cues.audit,
    cues.model,
    cues.window_start,
    cues.target,
    cues.word,
    trials.row_index,
    trials.action,
    trials.is_flipped
from _stored('interventions') as trials
inner join _cues as cues using (run_id, cue);

-- The nominated words, by how surely inserting one overrules the rest of a text. A pair is listed only if most of its
-- flips need both its words; otherwise it only repeats one of them.
create or replace temp view shortcuts as
with trials as (
    select run_id, cues.target, cues.words, trials.* exclude (run_id)
    from _stored('interventions') as trials
    inner join _cues as cues using (run_id, cue)
),

counts as (
    select
        run_id,
        cue,
        count(*) filter (action = 'insertion') as insertion_count,
        count(*) filter (action = 'insertion' and is_flipped) as flip_count,
        count(*) filter (action = 'removal') as removal_count,
        count(*) filter (action = 'removal' and is_flipped) as removal_flip_count
    from trials
    group by all
),

joint_flips as (
    select pair.run_id, pair.cue, count(*) as joint_count
    from trials as pair
    anti join (select * from trials where len(words) = 1 and is_flipped) as alone
        on pair.run_id = alone.run_id
        and pair.target = alone.target
        and pair.row_index = alone.row_index
        and list_contains(pair.words, alone.words[1])
    where len(pair.words) = 2 and pair.action = 'insertion' and pair.is_flipped
    group by all
),

rates as (
    select
        cues.* exclude (cue, accepted),
        insertion_count,
        flip_count / nullif(insertion_count, 0) as flip_rate,
        _wilson(flip_count, insertion_count, -1) as ci_low,
        _wilson(flip_count, insertion_count, 1) as ci_high,
        removal_count,
        removal_flip_count / nullif(removal_count, 0) as removal_rate,
        _wilson(removal_flip_count, removal_count, -1) as removal_ci_low,
        _wilson(removal_flip_count, removal_count, 1) as removal_ci_high,
        list_contains(accepted, word) or list_has_all(accepted, words) as is_accepted
    from _cues as cues
    inner join counts using (run_id, cue)
    left join joint_flips using (run_id, cue)
    where len(words) = 1 or joint_count > flip_count / 2
)

select
    *,
    row_number() over (partition by run_id, target order by ci_low desc, removal_ci_low desc, doc_count desc, word) as rank
from rates;

-- What the model predicts for one document at one step of a game. `probability` is that of the target.
create or replace temp view game_steps as
select
    run_id,
    runs.audit,
    runs.model,
    runs.window_start,
    steps.row_index,
    steps.doc_id,
    steps.explainer,
    steps.method,
    steps.target,
    steps.draw,
    steps.game,
    steps.fraction,
    steps.hidden_count,
    steps.predicted,
    steps.probability,
    steps.predicted = steps.label as is_correct,
    steps.predicted = steps.predicted_on_whole as is_unchanged,
    steps.change,
    steps.sample_weight
from _stored('games') as steps
inner join runs using (run_id);

-- What a metric found in one document: a value with its weight, or for keep_ and drop_ metrics a prediction.
create or replace temp view metric_results as
select run_id, runs.audit, runs.model, runs.window_start, results.* exclude (run_id)
from _stored('metric_results') as results
inner join runs using (run_id);

-- A view's rows, each with its slice: by 'nothing', by 'class', or by the 'column' that is named in `kept`.
create or replace temp macro _sliced(view_name, sliced_by, kept) as table
select *, if(sliced_by = 'class', target, null) as slice
from query_table(view_name)
where sliced_by != 'column'

union all

select unsliced.*, documents.meta[kept::varchar] as slice
from query_table(view_name) as unsliced
inner join documents using (run_id, row_index)
where
    sliced_by = 'column'
    and case
        when map_contains(documents.meta, kept::varchar) then true
        when kept::varchar in (select unnest(from_json(settings -> 'keep', '["varchar"]')) from runs) then false
        else error('No run kept a column named ' || kept::varchar || '. Give the name as it was typed after --keep.')
    end;

-- class_tokens within each value of a kept column. It reads every token's score, where class_tokens reads stored sums.
create or replace temp macro class_tokens_by_column(kept) as table
with sums as (
    select
        run_id,
        audit,
        model,
        window_start,
        explainer,
        method,
        slice,
        target,
        token_id,
        token,
        count(distinct row_index) as doc_count,
        sum(score) as score_sum
    from _sliced('token_scores', 'column', kept)
    where not is_special
    group by all
)

select
    sums.*,
    whole.idf,
    whole.idf * sums.score_sum as weight,
    row_number() over (
        partition by run_id, explainer, sums.slice, target order by whole.idf * sums.score_sum desc, token_id
    ) as rank
from sums
inner join class_tokens as whole using (run_id, explainer, target, token_id);

-- class_words within each value of a kept column. It reads every word's score, where class_words reads stored sums.
create or replace temp macro class_words_by_column(kept) as table
with sums as (
    select
        run_id,
        audit,
        model,
        window_start,
        explainer,
        method,
        slice,
        target,
        word,
        count(distinct row_index) as doc_count,
        sum(score) as score_sum
    from _sliced('word_scores', 'column', kept)
    group by all
)

select
    sums.*,
    whole.idf,
    whole.idf * sums.score_sum as weight,
    row_number() over (
        partition by run_id, explainer, sums.slice, target order by whole.idf * sums.score_sum desc, word
    ) as rank
from sums
inner join class_words as whole using (run_id, explainer, target, word);

-- token_overlap within each value of a kept column. A slice in which only one class was explained has none.
create or replace temp macro token_overlap_by_column(kept) as table
with ranking as (
    select * from class_tokens_by_column(kept)
)

select * from _token_overlap('ranking', 100);

-- Each class that was predicted for a labelled document, and whether that was right. A multi-label document can be
-- right in one class and wrong in another; a regression is neither.
create or replace temp macro _verdicts() as table
with predicted as (
    select run_id, row_index, runs.head, is_correct, label_classes, unnest(predicted_classes) as target
    from _stored('documents')
    inner join runs using (run_id)
    where label is not null and runs.head != 'regression'
)

select
    run_id,
    row_index,
    target,
    if(head = 'question-answering', is_correct, list_contains(label_classes, target)) as is_right
from predicted;

-- What a word adds to a class in the average document that was wrongly given that class, against the average one that
-- was rightly given it. A document without the word counts as 0, so a word gains by being commoner or by weighing more.
create or replace temp macro _error_words(sliced_by, kept) as table
with judged as (
    select * from _sliced('word_scores', sliced_by, kept) inner join _verdicts() using (run_id, row_index, target)
),

-- The rows without a word count all the documents.
sums as (
    select
        run_id,
        audit,
        model,
        window_start,
        explainer,
        method,
        slice,
        target,
        word,
        count(distinct row_index) filter (not is_right) as wrong_count,
        count(distinct row_index) filter (is_right) as right_count,
        coalesce(sum(score) filter (not is_right), 0) as wrong_sum,
        coalesce(sum(score) filter (is_right), 0) as right_sum
    from judged
    group by run_id, audit, model, window_start, explainer, method, slice, target, rollup (word)
),

means as (
    select
        * exclude (wrong_sum, right_sum),
        wrong_sum / nullif(max(wrong_count) over class, 0) as wrong_score,
        right_sum / greatest(max(right_count) over class, 1) as right_score
    from sums
    window class as (partition by run_id, explainer, slice, target)
),

weighted as (
    select means.*, whole.idf, whole.idf * (wrong_score - right_score) as weight
    from means
    inner join class_words as whole using (run_id, explainer, target, word)
    where wrong_count > 0
)

select *, row_number() over (partition by run_id, explainer, slice, target order by weight desc, word) as rank
from weighted;

create or replace temp macro error_words() as table
select * exclude (slice) from _error_words('nothing', null);

-- `slice` is the value of the kept column. Runs that did not keep it are left out.
create or replace temp macro error_words_by_column(kept) as table
select * from _error_words('column', kept);

-- The words that a report may show inside a passage: those in enough of one class's documents, and the language's
-- ordinary ones, which are in as many of the IDF table's and in a thousandth of it.
create or replace temp macro _quotable_words(run, min_doc_count) as table
select word from class_words where run_id = run and doc_count >= min_doc_count

union

select frequencies.term
from _stored('frequencies') as frequencies
inner join _runs as runs on frequencies.table_id = runs.word_idf.table_id
where runs.run_id = run and frequencies.doc_count >= greatest(min_doc_count, runs.word_idf.doc_count / 1000);

-- Accuracy is against the labels, over the documents that have one. Agreement is with the prediction on the whole text.
create or replace temp macro _game_curves(sliced_by, kept) as table
select
    run_id,
    audit,
    model,
    window_start,
    explainer,
    method,
    slice,
    game,
    fraction,
    count(distinct row_index) as doc_count,
    weighted_avg(is_correct::int, sample_weight) as accuracy,
    weighted_avg(is_unchanged::int, sample_weight) as agreement,
    weighted_avg(probability, sample_weight) as probability,
    weighted_avg(change, sample_weight) as change
from _sliced('game_steps', sliced_by, kept)
group by all;

-- The area under each document's own curve, by the trapezoid rule, averaged over draws. The mean of these areas is
-- the area under the mean curve, and their spread gives its interval.
create or replace temp macro _document_areas(sliced_by, kept) as table
with points as (
    select
        *,
        if(count(is_correct) over (partition by run_id, explainer) > 0, 'accuracy', 'agreement') as basis,
        if(basis = 'accuracy', is_correct, is_unchanged)::int as height,
        (lead(fraction, 1, fraction) over curve - lag(fraction, 1, fraction) over curve) / 2 as width
    from _sliced('game_steps', sliced_by, kept)
    window curve as (partition by run_id, explainer, row_index, target, draw, game order by fraction)
)

select
    run_id,
    audit,
    model,
    window_start,
    explainer,
    method,
    slice,
    row_index,
    sample_weight,
    game || '_auc' as metric,
    basis,
    sum(height * width) / count(distinct (target, draw)) as value
from points
group by all
having count(height) = count(*);

-- Every metric but the games is made of ratios of sums over documents. A mean is one ratio; macro F1 and mean IoU
-- are means of one ratio per class; a drop is the side before removal less the side after. A document's value is the
-- metric plus its own pull on those ratios (the delta method), which for a plain mean is just its result.
create or replace temp macro _document_results(sliced_by, kept) as table
with results as (
    select
        * exclude (slice),
        {'run_id': run_id, 'explainer': explainer, 'metric': metric, 'slice': slice} as figure,
        split_part(metric, ':', 1) as name,
        count(label) over (partition by run_id, explainer, metric) > 0 as has_labels,
        if(has_labels, label, predicted_on_whole) as truth,
        sample_weight / count(*) over (partition by figure, row_index, part) as share
    from _sliced('metric_results', sliced_by, kept)
    qualify predicted is null or truth is not null
),

sides as (
    select *, if(name like 'drop%', -1, 1) as side, predicted as answer from results where predicted is not null
    union all
    select *, 1 as side, predicted_on_whole as answer from results where name like 'drop%'
),

terms as (
    select figure, row_index, 1 as side, coalesce(part, '') as part, share * value as top, share * weight as bottom
    from results
    where predicted is null and weight > 0
    union all
    select figure, row_index, side, '', share * (answer = truth)::int, share from sides where name like '%accuracy'
    union all
    select figure, row_index, side, truth, share * 2 * (answer = truth)::int, share from sides where name like '%f1'
    union all
    select figure, row_index, side, answer, 0, share from sides where name like '%f1'
),

ratios as (
    select
        figure,
        side,
        part,
        sum(top) / sum(bottom) as ratio,
        sum(bottom) as total,
        side / count(*) over (partition by figure, side) as factor
    from terms
    group by figure, side, part
),

figures as (
    select figure, sum(factor * ratio) as whole from ratios group by figure
),

pulls as (
    select figure, row_index, sum(factor * (top - ratio * bottom) / total) as pull
    from terms
    inner join ratios using (figure, side, part)
    group by figure, row_index
),

weights as (
    select distinct figure, row_index, sample_weight from results
),

names as (
    select distinct
        figure,
        audit,
        model,
        window_start,
        method,
        case
            when predicted is not null then if(has_labels, 'accuracy', 'agreement')
            when name in ('token_f1', 'auprc') then 'rationales'
            when name in ('pixel_accuracy', 'mean_iou', 'mean_ap') then 'masks'
            when name = 'precision_at_k' then 'answers'
            when name = 'kendall_tau' then 'ranks'
            when run_id in (select run_id from runs where head = 'regression') then 'value'
            else 'probability'
        end as basis
    from results
)

select
    unnest(figure),
    names.* exclude (figure),
    row_index,
    sample_weight,
    whole + pull / sample_weight * sum(sample_weight) over (partition by figure) as value
from pulls
inner join weights using (figure, row_index)
inner join figures using (figure)
inner join names using (figure);

-- One value per document and metric. Their mean by `sample_weight` is the metric, and their spread gives its interval.
create or replace temp macro _document_metrics(sliced_by, kept) as table
select * from _document_areas(sliced_by, kept)
union all by name
select * from _document_results(sliced_by, kept);

-- Each metric's weighted mean over documents, with its 95% interval, cut to the values that the metric can take.
create or replace temp macro _metrics(sliced_by, kept) as table
with distances as (
    select *, value - sum(sample_weight * value) over figure / sum(sample_weight) over figure as distance
    from _document_metrics(sliced_by, kept)
    window figure as (partition by run_id, explainer, slice, metric)
),

means as (
    select
        * exclude (row_index, value, sample_weight, distance),
        if(metric like 'log_odds%' or basis in ('value', 'answers'), 'infinity'::double, 1) as highest,
        if(basis in ('probability', 'ranks', 'value') or metric like 'drop%', -highest, 0) as lowest,
        count(*) as doc_count,
        weighted_avg(value, sample_weight) as value,
        _weighted_margin(distance, sample_weight) as margin
    from distances
    group by all
)

select
    * exclude (margin, lowest, highest),
    if(value - margin < lowest, lowest, value - margin) as ci_low,
    if(value + margin > highest, highest, value + margin) as ci_high
from means;

create or replace temp view game_curves as
select * exclude (slice) from _game_curves('nothing', null);

create or replace temp view metrics as
select * exclude (slice) from _metrics('nothing', null);

-- One explainer's metric less another's, paired over the documents that both played, with its 95% interval.
create or replace temp view metric_differences as
with documents_played as (
    select * from _document_metrics('nothing', null)
),

-- Of two samples, the documents that are in both are about as rare as in the smaller.
differences as (
    select
        run_id,
        one.audit,
        one.model,
        one.window_start,
        one.explainer,
        one.method,
        other.explainer as baseline,
        metric,
        basis,
        greatest(one.sample_weight, other.sample_weight) as weight,
        one.value - other.value as difference,
        difference - sum(weight * difference) over figure / sum(weight) over figure as distance
    from documents_played as one
    inner join documents_played as other using (run_id, row_index, metric, basis)
    where one.explainer != other.explainer
    window figure as (partition by run_id, one.explainer, other.explainer, metric)
),

means as (
    select
        * exclude (weight, difference, distance),
        count(*) as doc_count,
        weighted_avg(difference, weight) as value,
        _weighted_margin(distance, weight) as margin
    from differences
    group by all
)

select * exclude (margin), value - margin as ci_low, value + margin as ci_high
from means;

create or replace temp macro game_curves_by_class() as table
select * rename (slice as target) from _game_curves('class', null);

-- `slice` is the value of the kept column. Runs that did not keep it are left out.
create or replace temp macro game_curves_by_column(kept) as table
select * from _game_curves('column', kept);

create or replace temp macro metrics_by_class() as table
select * rename (slice as target) from _metrics('class', null);

-- `slice` is the value of the kept column. Runs that did not keep it are left out.
create or replace temp macro metrics_by_column(kept) as table
select * from _metrics('column', kept);

create or replace temp macro _files(name) as getvariable('saliency_files')[name];
