/** 0 reads; 1 contained and undoable; 2 changes the system or sends data; 3 cannot be undone. */
export type Level = 0 | 1 | 2 | 3;

/** What a call would do, declared before it runs. The gate decides on these alone. Paths are real and absolute. */
export type Effect =
  | { kind: 'read'; path: string }
  | { kind: 'write'; path: string }
  /** `uncontained` says why there is no sandbox, where there is none. A `service` does not share the commands' network. */
  | { kind: 'command'; text: string; uncontained?: string; service?: true }
  /** `hosts` are `host` or `host:port`; empty where the command does not show where it would connect. */
  | { kind: 'network'; hosts: string[]; program: string; installs: boolean }
  /** Installing or removing the system's own packages. */
  | { kind: 'system'; program: string }
  /** What only the tool knows of itself. `why` finishes the sentence "This call …". An answer is remembered for one `version`. */
  | { kind: 'declared'; level: Level; why: string; version?: string }
  /** Something that no approval can make right. */
  | { kind: 'forbidden'; reason: string };
