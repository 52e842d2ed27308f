export interface FixOptions {
  /** The bug in the user's words. With passing tests, a test that shows it is written first. */
  description?: string;
  /** The test command, in place of the configured or detected one. */
  test?: string;
  attempts?: number;
  /** Commit a proven fix on this new branch. */
  branch?: string;
  /** Keep a proven fix as a patch, and leave the project as it was. */
  patchOnly?: boolean;
}
