/* Clang 19 and 20 take device code from an archive only for targets that some object file has too.
 * The wrappers add this file to a link that has no such object. */
typedef int ferry_anchor;
