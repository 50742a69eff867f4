# Marks the headers' plain comments for Doxygen. A header's first comment describes the file.
1s,^// ,/// @file\n/// ,
1s,^/\* ,/** @file\n * ,
/^ *\}  ?\/\/ namespace|^#|\/\* ---- /b
# A comment on its own lines describes what follows, and one after code describes that code.
s,^( *)//( |$),\1/// ,
s,^( *)/\* ,\1/** ,
s,([^ /] +)// ,\1///< ,
s,([^ ] +)/\* ,\1/**< ,
# An indented line in a comment is code.
s,^///   ( *[^ ]),///     \1,
