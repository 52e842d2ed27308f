/** What an agent is told of its model. The key opens only the relay, and only for this run. */
export interface RelayedModel {
  url: string;
  key: string;
  name: string;
  window: number;
}

/** How an agent is started as an ACP server. */
export interface Launch {
  args: readonly string[];
  /** `files` are written into its throw-away home. */
  configure(model: RelayedModel): { env: Record<string, string>; files?: Record<string, string> };
}

/** One message of a past conversation. */
export interface Said {
  conversation: string;
  role: 'user' | 'assistant';
  text: string;
}

/** Readers of what can be imported. One that is left out stands for a format that cannot be read. */
export interface Belongings {
  keys?(): [provider: string, key: string][];
  noteFiles: string[];
  /** Of the project at `root`, in order. */
  conversations?(root: string): Said[];
}

/** Another agent that may be on this machine. */
export interface Runtime {
  /** Also the name of its program. */
  name: string;
  title: string;
  /** Where it keeps the user's data. */
  folders(userHome: string, env: NodeJS.ProcessEnv): string[];
  belongings(folders: readonly string[]): Belongings;
  /** How to start it, or why it cannot be contained. */
  launch: Launch | { refusal: string };
}
