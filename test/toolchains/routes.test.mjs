import { expect, test } from "vitest";
import { readDeclared } from "../../src/toolchains/index.ts";
import { followCommand } from "../../src/toolchains/route.ts";
import { workspace } from "../support/workspace.mjs";

const PROJECT = {
  "package.json": JSON.stringify({
    scripts: { pretest: "tsc", test: "npm run unit", unit: "c8 mocha", "test:odd": "oddity", lint: "eslint ." },
  }),
  Makefile: "test: build\n\t@uv run --with hypothesis pytest -q\nbuild:\n\tcargo build\n",
  "ci/all.sh": "cd svc && go test ./...\n",
};

test.each([
  ["npm test", { mocha: [] }],
  ["npm run unit -- test/a.js", { mocha: ["test/a.js"] }],
  ["npm run test:odd", { "test:odd": [] }],
  ["make test 2>&1 | tail", { pytest: [] }],
  ["sh ci/all.sh", { go: [] }],
  ["go test", { go: ["."] }],
  ["python3.12 -m unittest discover", { unittest: [] }],
  ["CI=1 npx vitest run -t adds", { vitest: ["-t", "adds"] }],
  ["node --test a.test.js", { node: ["a.test.js"] }],
  ["node a.test.js", { node: ["a.test.js"] }],
  ["cargo test -p core", { cargo: ["-p", "core"] }],
  ["./mvnw -q verify", { mvnw: [] }],
  ["./gradlew :app:test --tests Sum", { gradlew: ["--tests", "Sum"] }],
  ["bundle exec rspec", { rspec: [] }],
  ["cat a.test.js; test -f a; echo npm test; pytest --version", {}],
  ["cargo check && npm run lint && npm install jest && node --check a.test.js && mvn -DskipTests package", {}],
])("the runners of %s", (command, expected) => {
  const { root } = workspace(PROJECT);
  const { runners } = followCommand(command, root, root);
  expect(Object.fromEntries(runners.map(({ runner, selection }) => [runner, selection]))).toEqual(expected);
});

test.each([
  [
    { "package.json": '{"scripts":{"test":"jest"}}', "pnpm-lock.yaml": "", Makefile: "test:\n" },
    ["pnpm test", "make test"],
  ],
  [{ "package.json": '{"scripts":{"test":"echo \\"Error: no test specified\\" && exit 1"}}' }, []],
  [{ "pyproject.toml": "[tool.pytest]", ".venv/bin/python": "", ".venv/bin/pytest": "" }, [".venv/bin/pytest"]],
  [{ "tests/__init__.py": "" }, ["python3 -m unittest"]],
  [{ "Cargo.toml": "", "go.mod": "" }, ["cargo test", "go test ./..."]],
  [{ "build.gradle.kts": "", gradlew: "" }, ["./gradlew test"]],
  [{ ".rspec": "", Gemfile: "" }, ["bundle exec rspec"]],
])("the declared tests of %j", (files, commands) =>
  expect(readDeclared(workspace(files).root).flatMap((each) => each.test ?? [])).toEqual(commands),
);
