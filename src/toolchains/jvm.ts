// Java, Kotlin and Scala, with Maven and Gradle.
import { join } from "node:path";
import type { SandboxNeeds } from "../shell/needs.ts";
import type { Manifest, Reader, Reading, Toolchain } from "./toolchain.ts";
import { afterWord, alike, cutFailures, linesMatching, total } from "./words.ts";

const BUILD_FILE: Manifest = {
  format: "lines",
  switches: /skip|FailureIgnore|ignoreFailures|<exclude>|excludeTests|onlyIf|enabled\s*=/,
};
const ENTITIES: Record<string, string> = { lt: "<", gt: ">", amp: "&", quot: '"', apos: "'" };

/** Reports in JUnit's XML. `between` joins a class and a test, as the runner's own output does. */
function readJunit(reports: string[], between: string): Reading {
  const plain = (text = ""): string =>
    text.replace(/&(\w+);|<!\[CDATA\[|\]\]>/g, (_whole, name: string) => ENTITIES[name] ?? "");
  const cases = reports.flatMap((xml) =>
    xml
      .replace(/<system-(out|err)>[^]*?<\/system-\1>/g, "")
      .split("<testcase ")
      .slice(1),
  );
  const failures = cases.flatMap((each) => {
    const text = /<(failure|error)\b[^>]*>([^]*?)<\/\1>/.exec(each)?.[2];
    const name = [/\bclassname="(.*?)"/, /\bname="(.*?)"/].map((field) => plain(field.exec(each)?.[1])).join(between);
    return text === undefined ? [] : { name, text: plain(text) };
  });
  const skipped = cases.filter((each) => each.includes("<skipped")).length;
  return { passed: cases.length - failures.length - skipped, failed: failures.length, skipped, failures };
}

/** Surefire leaves the reports of earlier runs in place, so the counts are those that it prints. */
const readMaven: Reader = (output, { read }) => {
  const totals = linesMatching(output, /^(\[\w+\] )?Tests run: \d+.*Skipped: \d+(, Flakes: \d+)?$/gm);
  const errors = cutFailures(output, /^\[ERROR\] COMPILATION ERROR.*/gm, /^\[INFO\] \d+ error/m);
  if (!totals && errors.length === 0)
    return /^\[INFO\] (No tests to run|Tests are skipped)\./m.test(output) ? { passed: 0, failures: [] } : undefined;
  const failed = total(totals, /(?:Failures|Errors): (\d+)/g);
  const skipped = total(totals, /Skipped: (\d+)/g);
  const heading = /^(?:\[ERROR\] )?(?!\[|Tests run:)(\S.*?)(?: --)? +Time elapsed: .*<<< (?:FAILURE|ERROR)!$/gm;
  const folders = new Set(output.match(/(?<=(?:refer to|See) )\S+-reports(?= for the individual)/g));
  const reported = readJunit([...folders].flatMap(read), ".").failures.filter(({ name = "" }) =>
    name
      .split(".")
      .slice(-2)
      .every((part) => output.includes(part)),
  );
  return {
    passed: total(totals, /Tests run: (\d+)/g) - failed - skipped,
    failed,
    skipped,
    failures: [
      ...(reported.length === failed ? reported : cutFailures(output, heading, /^(\[[A-Z]+\]|Running |Results)/m)),
      ...errors.map(({ text }) => ({ text: linesMatching(text, /(?<=^\[ERROR\] ).*/gm), unloaded: true })),
    ],
  };
};

/** Gradle prints no counts when tests pass, and no messages when they fail. Its reports have both. */
const readGradle: Reader = (output, { read }) => {
  if (!/^BUILD (SUCCESSFUL|FAILED) in /m.test(output)) return undefined;
  const unbuilt = /^> Task (\S*:compile\w+) FAILED$/m.exec(output)?.[1];
  // The compiler writes to the other stream, so its lines may come anywhere.
  if (unbuilt)
    return { failures: [{ name: unbuilt, text: linesMatching(output, /^(e: |\S.*: error: ).*/gm), unloaded: true }] };
  const tasks = [...output.matchAll(/^> Task ((?::[\w.-]+)*):(test|(?!compile)\w+Test)(?: ([A-Z-]+))?$/gm)];
  if (tasks.length === 0) return undefined;
  const ran = tasks.filter(([, , , state]) => state !== "NO-SOURCE" && state !== "SKIPPED");
  const folders = ran.map(([, project = "", task]) => `.${project.replaceAll(":", "/")}/build/test-results/${task}`);
  const reports = [...new Set(folders)].flatMap(read);
  if (reports.length > 0 || ran.length === 0) return readJunit(reports, " > ");
  const totals = linesMatching(output, /^\d+ tests? completed, .*/gm);
  if (!totals) return { failures: [] };
  const [failed, skipped] = [total(totals, /(\d+) failed/g), total(totals, /(\d+) skipped/g)];
  const failures = cutFailures(output, /^(\S.* > .*) FAILED$/gm, /^\S/m);
  return { passed: total(totals, /^(\d+)/gm) - failed - skipped, failed, skipped, failures };
};

/** The rest of Gradle's home holds settings and scripts that every build of the user's runs. */
const GRADLE_FOLDERS = ["caches", "wrapper", "native", "daemon", "jdks", "workers", "notifications", ".tmp"];

const sandbox: SandboxNeeds = {
  caches: ({ home, env }) => [
    {
      command: /\bmvnw?\b/,
      manifest: /^pom\.xml$/,
      folders: [join(home, ".m2/repository"), join(home, ".m2/wrapper")],
    },
    {
      command: /\bgradlew?\b/,
      manifest: /^(build|settings)\.gradle/,
      folders: GRADLE_FOLDERS.map((name) => join(env.GRADLE_USER_HOME || join(home, ".gradle"), name)),
    },
  ],
  variables: ({ network }, env, platform) => ({
    // A daemon keeps locks in the shared cache, and from another network nobody can ask it to let go.
    GRADLE_OPTS: `-Dorg.gradle.daemon=false ${env.GRADLE_OPTS ?? ""}`.trim(),
    // Java dials ::ffff:127.0.0.1 for the loopback, and no rule of the Mac's sandbox can name that address.
    ...(!network && platform === "darwin"
      ? { JAVA_TOOL_OPTIONS: `-Djava.net.preferIPv4Stack=true ${env.JAVA_TOOL_OPTIONS ?? ""}`.trim() }
      : {}),
  }),
  offline: /Unknown ?host|Could not (GET|HEAD) /i,
  advise: (output, access) =>
    access?.write && !access.network && output.includes("Timeout waiting to lock")
      ? 'A Gradle daemon outside the sandbox holds that lock, and lets go only if asked over the network. Run it again with access: "network", which needs approval, or have the user run gradle --stop.'
      : undefined,
};

export const jvm: Toolchain = {
  sandbox,
  endings: ["java", "kt", "scala"],
  programs: {
    ...alike("mvn mvnw", {
      configs: [".mvn/maven.config"],
      selects: (args) =>
        args.some((word) => /^-D(skipTests|maven\.test\.skip)/.test(word))
          ? undefined
          : afterWord(/^(test|verify|package|install)$/)(args) && args.filter((word) => /^(-Dtest=|-pl$)/.test(word)),
    }),
    ...alike("gradle gradlew", { selects: afterWord(/(^|:)(test|check|build)$/, /^(--tests|-x)/) }),
    ...alike("sbt lein", { selects: afterWord(/^test/) }),
  },
  declared({ has }) {
    const maven = has("pom.xml") && (has("mvnw") ? "./mvnw" : "mvn");
    const gradle = has("gradlew") ? "./gradlew" : (has("build.gradle") || has("build.gradle.kts")) && "gradle";
    if (maven) return { build: `${maven} package`, test: `${maven} test` };
    return gradle ? { build: `${gradle} build`, test: `${gradle} test` } : {};
  },

  readers: { maven: readMaven, gradle: readGradle },
  progress:
    /(\[INFO\] )?Download(ing|ed) from \S+: \S+( \(.*\))?|Progress \(\d+\): .*|> Task \S+ (UP-TO-DATE|NO-SOURCE|FROM-CACHE)/,
  passes:
    /\[INFO\]( | -+| --- .* ---| skip non existing .*| Tests run: \d+, Failures: 0, Errors: 0, Skipped: 0, Time .*)?|\S.* > .* PASSED\n/,
  noise: /^(\[(INFO|WARNING)\]|> Task |\.\.\. \d+ more$)/,

  testNames: /[a-z\d](Test|Tests|IT)\.(java|kt|scala)$/,
  manifests: { "pom.xml": BUILD_FILE, "build.gradle": BUILD_FILE, "build.gradle.kts": BUILD_FILE },
  markers: {
    framework: /^import (static )?org\.(junit|testng)\./,
    probe: /"org\.junit|"surefire\.|"org\.gradle\.test/,
    silencer: /@Suppress(Warnings)?\(/,
    test: /@(Parameterized)?Test\b/,
    skip: /@(Disabled|Ignore)\b/,
    assertion: /assert|\bverify\(/,
    import: /^import\b/,
  },
};
