#include "team/team.h"

int scrawl_team_rank(const Team *team) {
    return team_rank(team);
}

int scrawl_team_size(const Team *team) {
    return team_size(team);
}
