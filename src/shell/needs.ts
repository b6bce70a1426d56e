// What an ecosystem's programs need of the sandbox, and how they say that it has stopped them.

/** What a sandbox allows. */
interface Access {
  write: boolean;
  network: boolean;
}

/** Where programs keep their files, on this system and with this environment. */
export interface Places {
  root: string;
  home: string;
  /** The system's folders for caches and for data. */
  cache: string;
  data: string;
  /** The folder for caches, for a program that ignores a Mac's own. */
  xdgCache: string;
  env: NodeJS.ProcessEnv;
}

export interface PackageCache {
  /** Finds a command that uses it. */
  command: RegExp;
  /** Finds the name of a file that shows a project to use it. */
  manifest?: RegExp;
  /** Commands may write in these, so none may hold settings, or programs that are on the path. */
  folders: string[];
  /** What commands get once it is in use. */
  variables?: NodeJS.ProcessEnv;
}

export interface SandboxNeeds {
  caches?(places: Places): PackageCache[];
  /** What every command in a sandbox with this access gets. With no network, a program should not wait to try again. */
  variables?(access: Access, env: NodeJS.ProcessEnv, platform: NodeJS.Platform): NodeJS.ProcessEnv;
  /** Finds a command that plainly downloads, which then gets the proxy on its first run. */
  fetches?: RegExp;
  /** Finds its own words for a host that can't be reached, and for a folder that can't be written. */
  offline?: RegExp;
  blocked?: RegExp;
  /** Whether a command installs for the whole user, so that the network alone would not be enough. */
  installsOutside?(command: string, env: NodeJS.ProcessEnv): boolean;
  /** For a failure that the usual hints would not explain. */
  advise?(output: string, access: Access | undefined): string | undefined;
}
