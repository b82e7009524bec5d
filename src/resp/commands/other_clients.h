// The handlers of CLIENT LIST and CLIENT KILL, which choose among all the connections.

#ifndef ONCE_RESP_COMMANDS_OTHER_CLIENTS_H_
#define ONCE_RESP_COMMANDS_OTHER_CLIENTS_H_

#include "resp/command.h"

namespace once::resp {

void ListClients(Call& call);
void KillClients(Call& call);

}  // namespace once::resp

#endif  // ONCE_RESP_COMMANDS_OTHER_CLIENTS_H_
