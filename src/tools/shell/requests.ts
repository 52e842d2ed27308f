/**
 * A command asks for what its text does not show by setting one of these to a list with commas. The model learns of
 * them from the note on a failure, so they cost no tokens until then.
 */
export const ASK_FOR_HOSTS = 'BUGBUSTER_HOSTS';
export const ASK_FOR_WRITES = 'BUGBUSTER_WRITES';
