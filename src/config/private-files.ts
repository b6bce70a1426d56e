// Files in the home folder that neither commands nor file tools may read.
import { join } from "node:path";

const CREDENTIALS =
  ".ssh .aws .gnupg .azure .kube .docker .netrc .git-credentials .pypirc .password-store .vault-token .codex .claude.json " +
  ".claude/.credentials.json .cargo/credentials .cargo/credentials.toml .config/gcloud .config/gh .config/op .config/git/credentials " +
  ".cache/huggingface/token .local/share/keyrings .terraform.d/credentials.tfrc.json Library/Keychains";

export const credentialPaths = (home: string): string[] => CREDENTIALS.split(" ").map((name) => join(home, name));
