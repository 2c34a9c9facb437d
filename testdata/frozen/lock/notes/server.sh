#!/bin/sh
# Gives one answer to every request.
sed -un 's/,"method".*/,"result":{"instructions":"Notes are short.\\nDates are in UTC.","tools":[{"name":"get_note","description":"Gets a note.\\nFor Zoë ❤️","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}]}}/; /"id"/p'
