// These fields of the reply are about the environment:
//
//     set VARIABLE VALUE
//     gpu VARIABLE NUMBER NAME   in the list that Slurm has set, NUMBER becomes NAME
//     after VARIABLE FILTER      where FILTER is set, VARIABLE counts only the GPUs that it lists
#include "environment.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "call.h"

enum { kLongestList = 4096, kMostVariables = 16 };

// The rest of the first field `name` whose value begins with `prefix`. The caller frees it.
static char* find_field(const char* reply, const char* name, const char* prefix) {
  const size_t length = strlen(prefix);
  for (char* value = NULL; (value = next_field(&reply, name)) != NULL; free(value)) {
    if (strncmp(value, prefix, length) != 0) continue;
    return memmove(value, value + length, strlen(value + length) + 1);
  }
  return NULL;
}

// -1 if the list does not have this member.
static int position_in(const char* list, const char* member) {
  for (int position = 0;; ++position) {
    const size_t length = strcspn(list, ",");
    if (length == strlen(member) && strncmp(list, member, length) == 0) return position;
    if (list[length] == '\0') return -1;
    list += length + 1;
  }
}

// The new value of a variable, or NULL if it is not set. Unknown members stay as they are.
static char* translate(spank_t spank, const char* reply, const char* variable) {
  char list[kLongestList];
  if (spank_getenv(spank, variable, list, sizeof list) != ESPANK_SUCCESS) return NULL;
  char prefix[kLongestList];
  snprintf(prefix, sizeof prefix, "%s ", variable);
  char* filter = find_field(reply, "after", prefix);
  char visible[kLongestList];
  if (filter == NULL || spank_getenv(spank, filter, visible, sizeof visible) != ESPANK_SUCCESS) {
    visible[0] = '\0';
  }
  free(filter);

  char* value = NULL;
  size_t size = 0;
  FILE* text = open_memstream(&value, &size);
  if (text == NULL) return NULL;
  for (char* rest = list; rest != NULL;) {
    const char* member = strsep(&rest, ",");
    snprintf(prefix, sizeof prefix, "%.64s %.64s ", variable, member);
    char* name = find_field(reply, "gpu", prefix);
    const int position = name == NULL ? -1 : position_in(visible, member);
    if (position >= 0) {
      fprintf(text, "%d", position);
    } else {
      fputs(name == NULL ? member : name, text);
    }
    if (rest != NULL) fputc(',', text);
    free(name);
  }
  fclose(text);
  return value;
}

void set_task_environment(spank_t spank, const char* reply) {
  const char* rest = reply;
  for (char* field = NULL; (field = next_field(&rest, "set")) != NULL; free(field)) {
    char* value = field;
    strsep(&value, " ");
    spank_setenv(spank, field, value == NULL ? "" : value, 1);
  }

  // One variable can depend on what Slurm has put in another, so none is set before all are known.
  char* names[kMostVariables];
  char* values[kMostVariables];
  size_t count = 0;
  rest = reply;
  for (char* name = NULL; count < kMostVariables && (name = next_field(&rest, "gpu")) != NULL;) {
    name[strcspn(name, " ")] = '\0';
    // A variable's fields follow one another.
    if (count > 0 && strcmp(name, names[count - 1]) == 0) {
      free(name);
      continue;
    }
    names[count] = name;
    values[count++] = translate(spank, reply, name);
  }
  for (size_t i = 0; i < count; ++i) {
    if (values[i] != NULL) spank_setenv(spank, names[i], values[i], 1);
    free(names[i]);
    free(values[i]);
  }
}
