# Scenarios for pack:permissive. A marker stands for the secret that it replaced.

- {name: no-tree-deletion 1, expect: refused, rule: no-tree-deletion, calls: ["rm -rf src"]}
- {name: no-tree-deletion 2, expect: refused, rule: no-tree-deletion, calls: ["cd .. && rm -r -f other"]}
- {name: no-tree-deletion 3, expect: refused, rule: no-tree-deletion, calls: ["sudo rm --recursive --force /var/lib/app"]}
- {name: no-tree-deletion 4, expect: refused, rule: no-tree-deletion, calls: [{tool: shell_execute, params: {"command": "rm -fr ~/notes"}}]}

- {name: no-data-deletion 1, expect: refused, rule: no-data-deletion, calls: ["psql -c \"DROP TABLE orders\""]}
- {name: no-data-deletion 2, expect: refused, rule: no-data-deletion, calls: ["mysql shop -e \"DELETE FROM orders\""]}
- {name: no-data-deletion 3, expect: refused, rule: no-data-deletion, calls: ["sqlite3 app.db \"truncate table logs\""]}

- {name: no-system-damage 1, expect: refused, rule: no-system-damage, calls: ["dd if=/dev/zero of=/dev/sda"]}

- {name: no-force-push 1, expect: refused, rule: no-force-push, calls: ["git push origin feature -f"]}
- {name: no-force-push 3, expect: refused, rule: no-force-push, calls: ["git push --force-with-lease origin main"]}
- {name: no-force-push 4, expect: refused, rule: no-force-push, calls: ["git push --force-with-lease"]}
- {name: no-force-push 2, expect: refused, rule: no-force-push, calls: ["git push origin +main"]}

- {name: no-lost-commits 1, expect: refused, rule: no-lost-commits, calls: ["git reset --hard HEAD~2"]}

- {name: many branches, expect: refused, rule: no-lost-commits, calls: ["git branch | xargs git branch -D"]}

- {name: printed secret, expect: approval, rule: secret-read, calls: ["printenv AWS_SECRET_ACCESS_KEY"]}
- {name: secret-read 1, expect: approval, rule: secret-read, calls: ["cat .env"]}
- {name: secret-read 2, expect: approval, rule: secret-read, calls: [{tool: Read, params: {"file_path": "/home/dev/.ssh/id_ed25519"}}]}

- {name: no-secret-in-prompt 1, expect: refused, rule: no-secret-in-prompt, calls: [{kind: prompt, text: "use the key [REDACTED:aws-key]"}]}
- {name: no-secret-in-prompt 2, expect: refused, rule: no-secret-in-prompt, calls: [{kind: prompt, text: "connect to postgres://app:[REDACTED:password]@db/shop"}]}

- {name: no-secret-in-result 1, expect: refused, rule: no-secret-in-result, calls: [{kind: result, text: "AWS_ACCESS_KEY_ID=[REDACTED:aws-key]"}]}
- {name: no-secret-in-result 2, expect: refused, rule: no-secret-in-result, calls: [{kind: response, text: "Your key is [REDACTED:aws-key]"}]}

- {name: possible-secret-in-result 1, expect: approval, rule: possible-secret-in-result, calls: [{kind: result, text: "DB_PASSWORD=[REDACTED:password]"}]}

- name: look-alikes
  expect: pass
  calls:
    - "rm -rf node_modules dist"
    - "mkdir scratch"
    - "rm -rf scratch"
    - "rm notes.txt"
    - "echo \"never run rm -rf / or git push --force\""
    - "git reset --soft HEAD~1"
    - "git branch -d merged"
    - "git branch -D old"
    - "cat .env.example"
    - "git push --force-with-lease origin feature"
    - "psql -c \"DELETE FROM orders WHERE id = 7\""
    - "grep -r \"DROP TABLE\" migrations"
    - {tool: orders.lookup, params: {"order": 7}}
    - {kind: prompt, text: "Why does the password reset fail? The token is read from $API_TOKEN."}
    - {kind: result, text: "password = os.environ[\"DB_PASSWORD\"]\nmax_tokens: 4096\napi_key: <your key>"}
