-- Each word's score: the sum of its tokens', from `starts` up to `ends`.
create or replace temp macro _scores_by_word(scores, starts, ends) as
list_transform(starts, lambda first, i: _span_sum(scores, first, ends[i]));
