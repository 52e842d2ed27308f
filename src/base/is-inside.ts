const SLASH = 47;

/** Whether `path` is `folder` or lies below it. `app-old` is not inside `app`. */
export function isInside(folder: string, path: string): boolean {
  return (
    path.startsWith(folder) &&
    (path.length === folder.length || folder === '/' || path.charCodeAt(folder.length) === SLASH)
  );
}

/** As `isInside`, for any of `folders`, in a time that does not depend on how many there are. */
export function isInsideAny(folders: ReadonlySet<string>, path: string): boolean {
  for (let end = folders.size > 0 ? path.length : 0; end > 0; end = path.lastIndexOf('/', end - 1)) {
    if (folders.has(path.slice(0, end))) return true;
  }
  return folders.has('/');
}
