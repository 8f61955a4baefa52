#!/bin/sh
# Stands in front of git in the sandbox, where a repository's settings are read-only and some files may be hidden.
# It is a convenience and no boundary: git_helper.py checks whatever it asks for.
here=${0%/bin/git}
git=$BAA_GIT

# Finds the subcommand, and goes to the folder in which git will run it.
locate() {
  while [ $# -gt 0 ]; do
    case $1 in
      -C) CDPATH= cd -P -- "$2" 2>/dev/null || return; shift ;;
      -c) shift ;;
      --git-dir* | --work-tree* | --bare) return 1 ;;
      -*) ;;
      *) verb=$1; return ;;
    esac
    [ $# -gt 0 ] && shift
  done
  return 1
}

start=$PWD verb= places=
[ -z "$GIT_DIR$GIT_WORK_TREE$GIT_INDEX_FILE$GIT_COMMON_DIR" ] && locate "$@"
reads= changes= configures=
case $verb in
  status | diff | diff-files | diff-index | grep | describe) reads=1 ;;
  add | commit | stash | reset | restore | merge | rebase | pull | cherry-pick | revert | am) changes=1 ;;
  checkout | switch) changes=1 configures=1 ;;
  branch | config) configures=1 ;;
  push) case " $* " in *" -u "* | *" --set-upstream "*) configures=1 ;; esac ;;
esac
if [ "$reads$changes$configures" ]; then
  places=$("$git" rev-parse --path-format=absolute --show-toplevel --git-dir --git-common-dir 2>/dev/null)
fi
cd "$start" 2>/dev/null
{ read -r top && read -r own && read -r common; } <<END || exec "$git" "$@"
$places
END
hidden=$here/hidden$top/.git marks=$own/conductor-marks
[ -w "$common" ] || changes= configures=
# A copy of the settings would not find the files that they include.
if [ "$configures" ] && { [ -w "$common/config" ] || grep -qi '^\[include' "$common/config"; }; then configures=; fi

# A hidden file would seem changed, and git would fail on it. One that is marked skip-worktree is left alone.
unmarked_hidden() {
  xargs -0 "$git" -C "$top" --literal-pathspecs ls-files -t -- <"$hidden/paths" | sed -n 's/^H //p'
}
mark() { "$git" -C "$top" update-index --skip-worktree --stdin; }
unmark() {
  "$git" -C "$top" ls-files -t | sed -n 's/^S //p' | grep -Fxf "$marks" |
    "$git" -C "$top" update-index --no-skip-worktree --stdin && rm "$marks"
}

# Git writes its settings in a folder that is the repository's in all else. Conductor then takes over what is harmless.
draft() {
  ln -s "$common"/* "$work" && rm "$work/config" || return
  cp "$common/config" "$work/config" && cp "$work/config" "$work.before"
}
submit() {
  mv "$work/config" "$work.after"
  find "$work" -mindepth 1 -maxdepth 1 ! -type l ! -name .ignore -exec mv -n {} "$common" ';'
  cmp -s "$work.before" "$work.after" && return
  printf %s "$common" >"$work.draft" && mv "$work.draft" "$work.request" || return
  until [ -e "$work.answer" ]; do sleep 0.02; done
  refusal=$(cat "$work.answer") && rm "$work.answer"
  [ -z "$refusal" ] || { echo "$refusal" >&2; false; }
}

[ "$reads$changes$configures" ] || exec "$git" "$@"
[ -w "$here" ] && room=$here || room=${TMPDIR:-/tmp}
work=$(mktemp -d "$room/XXXXXXXX") || exec "$git" "$@"
if [ "$reads$changes" ] && [ -e "$hidden" ]; then
  cat "$("$git" -C "$top" config --path core.excludesFile)" "$hidden/ignore" >"$work/.ignore" 2>/dev/null
  set -- -c "core.excludesFile=$work/.ignore" "$@"
fi
if [ "$reads" ]; then
  # Comparing a large file stores it, which a looking command cannot do in the repository.
  [ -w "$common" ] || set -- -c "lfs.storage=$work/lfs" "$@"
  if [ -e "$hidden" ] && cp -p "$own/index" "$work/index" 2>/dev/null; then
    export GIT_INDEX_FILE="$work/index"
    unmarked_hidden | mark
  fi >/dev/null 2>&1
elif [ "$changes" ] && [ -e "$hidden" ] && paths=$(unmarked_hidden) && [ "$paths" ]; then
  printf '%s\n' "$paths" >>"$marks" && printf '%s\n' "$paths" | mark 2>/dev/null
fi
if [ "$configures" ] && draft; then
  GIT_COMMON_DIR=$work "$git" "$@"
  status=$?
  submit || status=1
else
  "$git" "$@"
  status=$?
fi
[ "$changes" ] && [ -e "$marks" ] && unmark 2>/dev/null
rm -rf "$work"
exit $status
