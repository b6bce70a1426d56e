// The user's own files: those that are hidden, and those whose secrets are masked.
import { join } from "node:path";
import { isWithin, namesIn, realPath, statOf } from "../workspace/paths.ts";
import type { Environment } from "./environment.ts";

/** Hidden even if they appear during a session. Here and below, `|` separates names. */
const CREDENTIALS = [
  ".ssh|.aws|.gnupg|.azure|.kube|.docker|.netrc|.git-credentials|.pypirc|.password-store|.vault-token|.codex|.claude.json",
  ".claude/.credentials.json|.cargo/credentials|.cargo/credentials.toml|.config/gcloud|.config/gh|.config/op",
  ".config/git/credentials|.cache/huggingface/token|.local/share/keyrings|.terraform.d/credentials.tfrc.json|Library/Keychains",
];

/** By folder. No build needs any of these. */
const PRIVATE: Record<string, string[]> = {
  "": [
    // Keys and password stores.
    ".pki|.age|.authinfo|.authinfo.gpg|.Xauthority|.1password|.op|.lpass|.electrum|.bitcoin|.ethereum/keystore",
    // Sign-ins.
    ".oci|.aliyun|.bluemix|.boto|.s3cfg|.gsutil|.databrickscfg|.snowsql|.snowflake|.kaggle|.fly/config.yml|.netlify",
    ".railway/config.json|.wrangler/config|.cloudflared|.supabase/access-token|.ngrok2|.sfdx|.sf|.mc|.doppler|.vnc",
    ".pulumi/credentials.json|.gem/credentials|.huggingface/token|.expo/state.json|.circleci/cli.yml|.travis/config.yml",
    ".subversion/auth|.mcp-auth",
    // Other agents. Their folders also hold skills and programs, which stay open.
    ".claude.json.backup|.claude/history.jsonl|.claude/projects|.claude/backups",
    ".claude/file-history|.claude/shell-snapshots|.gemini|.qwen|.copilot|.continue|.cline|.codeium|.cursor/mcp.json|.cursor/chats",
    ".pi/agent/auth.json|.pi/agent/sessions|.aider.conf.yml|.aider/oauth-keys.env|.factory/auth.json|.ollama/id_ed25519|.ollama/history",
    // History that its name does not give away.
    ".histfile|.zsh_sessions|.bash_sessions|.viminfo|.wget-hsts|.dbshell|.mongodb|.ipython/profile_default/history.sqlite|.julia/logs",
    // Browsers and mail.
    ".mozilla|.librewolf|.thunderbird|snap/firefox/common|snap/chromium/common|snap/thunderbird/common",
    ".var/app/org.mozilla.firefox|.var/app/org.mozilla.Thunderbird|.var/app/com.google.Chrome|.var/app/com.brave.Browser",
    "Mail|Maildir|.mail|.maildir|mbox|.mutt|.muttrc|.msmtprc|.mbsyncrc|.offlineimaprc|.fetchmailrc",
  ],
  ".config": [
    "gcloud|gh|hub|glab-cli|op|1Password|Bitwarden|Bitwarden CLI|keepassxc|sops|age|git/credentials|rclone|doctl|hcloud|scw|linode-cli",
    "heroku|netlify|.wrangler|configstore|stripe|ngrok|containers/auth.json|helm/registry|argocd|filezilla|remmina",
    "github-copilot|anthropic|openai|goose|amp|cursor|io.datasette.llm|Claude|Code/User|Cursor/User",
    "google-chrome|google-chrome-beta|chromium|BraveSoftware|microsoft-edge|vivaldi|opera|mozilla",
    "evolution|neomutt|mutt|aerc|Slack|discord|Signal|Element",
  ],
  ".local/share": [
    "keyrings|kwalletd|gopass|pki|fish/fish_history|atuin|mcfly|nvim/shada|powershell/PSReadLine|recently-used.xbel|Trash",
    "opencode/auth.json|opencode/storage|amp|com.vercel.cli|jupyter/runtime|evolution|mail|TelegramDesktop",
  ],
  ".local/state": ["nvim/shada|lesshst|bash|zsh|python_history|psql_history|node_repl_history"],
  ".cache": ["huggingface/token|huggingface/stored_tokens|mozilla|google-chrome|chromium|thunderbird|evolution"],
  Library: ["Cookies|Safari|Mail|Messages|Thunderbird|Containers/com.apple.Safari"],
  "Library/Application Support": [
    "Google/Chrome|Chromium|Firefox|BraveSoftware|Microsoft Edge|Vivaldi|Arc|1Password|Bitwarden|Slack|discord|Signal",
    "Claude|Code/User|Cursor/User|com.vercel.cli",
  ],
};
/** Shells, REPLs and database clients all name their history so: .bash_history, .Rhistory, .lesshst. */
const HISTORY = /^\..*(history|hst|_hist)([._-].*)?$/i;

/** Files that hold secrets among their settings. Builds need most of them, so those stay readable. */
const WITH_SECRETS = [
  ".profile|.bashrc|.bash_profile|.bash_aliases|.zshrc|.zshenv|.zprofile|.zshrc.local|.cshrc|.env|.envrc|.secrets",
  ".npmrc|.yarnrc|.yarnrc.yml|.bunfig.toml|.pypirc|.pip/pip.conf|.condarc|.netrc|.pgpass|.pg_service.conf|.my.cnf|.curlrc|.wgetrc",
  ".gitconfig|.git-credentials|.m2/settings.xml|.gradle/gradle.properties|.sbt/.credentials|.bundle/config|.gemrc|.composer/auth.json",
  ".nuget/NuGet/NuGet.Config|.cargo/config.toml|.cargo/credentials.toml|.terraformrc|.sentryclirc|.aws/credentials|.docker/config.json",
  ".claude/settings.json|.config/fish/config.fish|.config/pip/pip.conf|.config/uv/uv.toml|.config/pypoetry/auth.toml",
  ".config/pnpm/rc|.config/composer/auth.json|.config/go/env|.config/git/config|.config/gh/hosts.yml",
];

type Home = Pick<Environment, "home" | "variables">;

const splitNames = (rows: readonly string[]): string[] => rows.join("|").split("|");

function joinPaths(folder: string, rows: readonly string[]): string[] {
  const prefix = join(folder, "/");
  return splitNames(rows).map((name) => prefix + name);
}

function present(folder: string, rows: readonly string[]): string[] {
  const names = new Set(namesIn(folder));
  const listed = splitNames(rows).filter((name) => names.has(name.replace(/\/.*/, "")));
  return [...listed, ...[...names].filter((name) => HISTORY.test(name))].map((name) => join(folder, name));
}

/**
 * Every command and every row of a search is checked against these, so most are listed only if they are there now.
 * A link into one of the `open` folders is left out: it leads to the project's own file, as in a repository of dotfiles.
 */
export function privatePaths({ home, variables }: Home, open: readonly string[] = []): string[] {
  const moved: Record<string, string | undefined> = {
    ".config": variables.XDG_CONFIG_HOME,
    ".local/share": variables.XDG_DATA_HOME,
    ".local/state": variables.XDG_STATE_HOME,
    ".cache": variables.XDG_CACHE_HOME,
  };
  const listed = Object.entries(PRIVATE).flatMap(([name, rows]) =>
    [join(home, name), moved[name]].flatMap((folder) => (folder?.startsWith("/") ? present(folder, rows) : [])),
  );
  const named = [variables.HISTFILE, variables.GNUPGHOME, variables.PASSWORD_STORE_DIR, variables.CODEX_HOME];
  const found = [...listed, ...named.flatMap((path) => (path?.startsWith("/") ? path : []))].filter((path) => {
    // People turn history off with a link to /dev/null.
    const stats = statOf(path);
    if (!stats?.isFile() && !stats?.isDirectory()) return false;
    const real = realPath(path);
    return (
      !isWithin(real, home) && (real === path || !open.some((folder) => folder !== home && isWithin(folder, real)))
    );
  });
  return [...joinPaths(home, CREDENTIALS), ...found];
}

export const filesWithSecrets = ({ home, variables }: Home): string[] => [
  ...joinPaths(home, WITH_SECRETS),
  ...[variables.NPM_CONFIG_USERCONFIG, variables.PIP_CONFIG_FILE, variables.NETRC].flatMap((path) => path || []),
];
