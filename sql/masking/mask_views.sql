-- Replaces three views on the connection of a report or a summary. The store's own views stay as they are.

-- A private word is left out. The others keep their ranks.
alter view class_words rename to _unmasked_class_words;
create view class_words as from _unmasked_class_words anti join _private_words using (word);

-- Inside a contact detail, a word keeps its score and has no spelling.
alter view word_scores rename to _unmasked_word_scores;
create view word_scores as
select scores.* replace (if(places.word is null, scores.word, null) as word)
from _unmasked_word_scores as scores
left join _private_places as places using (row_index, segment, char_start);

-- Inside a contact detail, a token has no start, so its letters cannot be cut from the text.
alter view token_scores rename to _unmasked_token_scores;
create view token_scores as
select scores.* replace (if(places.is_inside, null, scores.char_start) as char_start)
from _unmasked_token_scores as scores
left join (
    select row_index, segment, unnest(range(char_start + 1, char_end + 1)) as char_end, true as is_inside
    from _private_places
) as places using (row_index, segment, char_end);
