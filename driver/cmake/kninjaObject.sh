#!/bin/sh
# The compiler launcher of an object library. $<TARGET_OBJECTS> lists only what CMake compiles, so
# the kernels' object takes the place of the stub's.
"$@" || exit
previous='' object='' stub=''
for word; do
  case $previous:$word in
    -o:*) object=$word ;;
    -c:*/kninja-stub.*) stub=$word ;;
  esac
  previous=$word
done
[ -z "$stub" ] || { rm -f -- "$object" && cp -- "${stub%/*}/kernels.o" "$object"; }
