-- Whether --accept covers a cue: by its name, or by each of its words, as `afp` covers `(afp) afp -`. The option parts its
-- entries at commas, so a phrase is also covered by its parts between commas, however their punctuation is typed.
create or replace temp macro _is_accepted(words, accepted) as
list_contains(accepted, array_to_string(words, ' + '))
or list_has_all(accepted, words)
or (
    len(words) = 1
    and regexp_matches(words[1], '[\pL\pN]')
    and regexp_matches(words[1], '[^\pL\pN\pM'']')
    and (
        list_has_all(accepted, regexp_extract_all(words[1], '[\pL\pN\pM'']+'))
        or list_has_all(
            list_transform(list_append(accepted, ''), lambda entry: regexp_replace(entry, '[^\pL\pN]', '', 'g')),
            list_transform(string_split(words[1], ','), lambda part: regexp_replace(part, '[^\pL\pN]', '', 'g'))
        )
    )
);
